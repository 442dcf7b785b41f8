//go:build amd64 && goexperiment.simd

// What a transformer does between its products: GELU, layer norm and softmax, and their gradients. Every row's length
// must be a multiple of Lanes.

package kernel

import (
	"math"
	"simd/archsimd"
	"unsafe"
)

// HasRows reports whether the build has the functions of this file.
const HasRows = true

type vector = archsimd.Float32x8

func all(x float32) vector { return archsimd.BroadcastFloat32x8(x) }

func load(x *[Lanes]float32) vector { return archsimd.LoadFloat32x8Array(x) }

func vectors(x []float32) [][Lanes]float32 {
	return unsafe.Slice((*[Lanes]float32)(x), len(x)/Lanes)
}

func total(v vector) float32 {
	half := v.GetLo().Add(v.GetHi())
	half = half.ConcatAddPairs(half)
	return half.ConcatAddPairs(half).GetElem(0)
}

// exp2 replaces each x by 2 to the power (x − top)·scale, which must not be positive, and returns their sum. It gives
// nothing below 2⁻⁸⁰, since subnormal numbers would slow the products that follow.
func exp2(x []float32, top, scale float32) float32 {
	const rounder = 3<<22 + 127 // adding it leaves the nearest integer in the low bits, biased as an exponent is
	shift, factor, floor, round := all(top), all(scale), all(-80), all(rounder)
	// The minimax polynomial for 2ᶠ on [−½, ½] that is 1 at 0. Its relative error is below 1e-7.
	c0, c1, c2 := all(1), all(0.693146978), all(0.240222421)
	c3, c4, c5 := all(0.0555073372), all(0.00967151264), all(0.00132647333)
	var sum vector
	xs := vectors(x)
	for i := range xs {
		power := floor.Max(load(&xs[i]).Sub(shift).Mul(factor))
		whole := power.Add(round)
		f := power.Sub(whole.Sub(round))
		y := c5.MulAdd(f, c4).MulAdd(f, c3).MulAdd(f, c2).MulAdd(f, c1).MulAdd(f, c0)
		y = y.Mul(whole.AsInt32x8().ShiftAllLeft(23).AsFloat32x8())
		y.StoreArray(&xs[i])
		sum = sum.Add(y)
	}
	return total(sum)
}

// stretch is how many elements go through the passes of GELU together, in the first-level cache.
const stretch = 1024

// gaussian sets dst to exp(−x²/2).
func gaussian(dst, x []float32) {
	ds, xs := vectors(dst), vectors(x)
	for i := range ds {
		v := load(&xs[i])
		v.Mul(v).StoreArray(&ds[i])
	}
	exp2(dst, 0, -math.Log2E/2)
}

// tailRatio sets dst to Φ(−|x|)/exp(−x²/2), by formula 26.2.17 of Abramowitz and Stegun. Φ is then within 1e-7.
func tailRatio(dst, x []float32) {
	const density = 1 / (math.Sqrt2 * math.SqrtPi)
	one, p, magnitude := all(1), all(0.2316419), archsimd.BroadcastInt32x8(math.MaxInt32)
	b1, b2, b3 := all(0.319381530*density), all(-0.356563782*density), all(1.781477937*density)
	b4, b5 := all(-1.821255978*density), all(1.330274429*density)
	ds, xs := vectors(dst), vectors(x)
	for i := range ds {
		t := one.Div(load(&xs[i]).AsInt32x8().And(magnitude).AsFloat32x8().MulAdd(p, one))
		b5.MulAdd(t, b4).MulAdd(t, b3).MulAdd(t, b2).MulAdd(t, b1).Mul(t).StoreArray(&ds[i])
	}
}

// GELU sets dst to x·Φ(x), which is max(x, 0) − |x|·Φ(−|x|).
func GELU(dst, x []float32) {
	var bell, ratio [stretch]float32
	for from := 0; from < len(dst); from += stretch {
		n := min(stretch, len(dst)-from)
		gaussian(bell[:n], x[from:])
		tailRatio(ratio[:n], x[from:])
		var zero vector
		ds, xs, bells, ratios := vectors(dst[from:][:n]), vectors(x[from:]), vectors(bell[:]), vectors(ratio[:])
		for i := range ds {
			v := load(&xs[i])
			v.Min(zero.Sub(v)).MulAdd(load(&bells[i]).Mul(load(&ratios[i])), v.Max(zero)).StoreArray(&ds[i])
		}
	}
	archsimd.ClearAVXUpperBits()
}

// GELUGradient sets dx to dy·(Φ(x) + x·φ(x)).
func GELUGradient(dx, x, dy []float32) {
	var bell, ratio [stretch]float32
	for from := 0; from < len(dx); from += stretch {
		n := min(stretch, len(dx)-from)
		gaussian(bell[:n], x[from:])
		tailRatio(ratio[:n], x[from:])
		zero, one, density := all(0), all(1), all(1/(math.Sqrt2*math.SqrtPi))
		ds, xs, dys := vectors(dx[from:][:n]), vectors(x[from:]), vectors(dy[from:])
		bells, ratios := vectors(bell[:]), vectors(ratio[:])
		for i := range ds {
			v, e := load(&xs[i]), load(&bells[i])
			tail := e.Mul(load(&ratios[i]))
			v.Mul(density).MulAdd(e, tail.IfElse(v.Less(zero), one.Sub(tail))).Mul(load(&dys[i])).StoreArray(&ds[i])
		}
	}
	archsimd.ClearAVXUpperBits()
}

func sumOf(x []float32) float32 {
	var sum vector
	xs := vectors(x)
	for i := range xs {
		sum = sum.Add(load(&xs[i]))
	}
	return total(sum)
}

func dot(x, y []float32) float32 {
	var sum vector
	xs, ys := vectors(x), vectors(y)
	for i := range xs {
		sum = sum.Add(load(&xs[i]).Mul(load(&ys[i])))
	}
	return total(sum)
}

// rescale sets dst to (x − centre)·scale.
func rescale(dst, x []float32, centre, scale float32) {
	shift, factor := all(centre), all(scale)
	ds, xs := vectors(dst), vectors(x)
	for i := range ds {
		load(&xs[i]).Sub(shift).Mul(factor).StoreArray(&ds[i])
	}
}

// standardise does one row, and returns what it multiplied by.
func standardise(dst, x []float32, epsilon float32) float32 {
	n := float32(len(x))
	rescale(dst, x, sumOf(x)/n, 1)
	scale := float32(1 / math.Sqrt(float64(dot(dst, dst)/n+epsilon)))
	rescale(dst, dst, 0, scale)
	return scale
}

// Standardise sets each row of dst [rows, cols] to that of x, less its mean and divided by √(its variance + epsilon).
func Standardise(dst, x []float32, cols int, epsilon float32) {
	for at := 0; at < len(dst); at += cols {
		standardise(dst[at:][:cols], x[at:][:cols], epsilon)
	}
	archsimd.ClearAVXUpperBits()
}

// StandardiseGradient sets dx to the gradient of x, where dy is that of Standardise's result.
func StandardiseGradient(dx, x, dy []float32, cols int, epsilon float32) {
	for at := 0; at < len(dx); at += cols {
		y, dy := dx[at:][:cols], dy[at:][:cols]
		scale := all(standardise(y, x[at:][:cols], epsilon))
		mean, along := all(sumOf(dy)/float32(cols)), all(-dot(y, dy)/float32(cols))
		ys, dys := vectors(y), vectors(dy)
		for i := range ys {
			load(&ys[i]).MulAdd(along, load(&dys[i]).Sub(mean)).Mul(scale).StoreArray(&ys[i])
		}
	}
	archsimd.ClearAVXUpperBits()
}

// Softmax replaces the first used columns of each row of x [rows, cols] by the softmax of scale times them, and the
// rest by next to nothing. The scale must be positive.
func Softmax(x []float32, cols, used int, scale float32) {
	for at := 0; at < len(x); at += cols {
		row := x[at:][:cols]
		for i := used; i < cols; i++ {
			row[i] = noFloor
		}
		xs, top := vectors(row), all(noFloor)
		for i := range xs {
			top = top.Max(load(&xs[i]))
		}
		half := top.GetLo().Max(top.GetHi())
		half = half.Max(half.ConcatPermuteScalars(2, 3, 0, 1, half))
		half = half.Max(half.ConcatPermuteScalars(1, 0, 3, 2, half))
		rescale(row, row, 0, 1/exp2(row, half.GetElem(0), scale*math.Log2E))
	}
	archsimd.ClearAVXUpperBits()
}

// SoftmaxGradient replaces dy [rows, cols], the gradient of Softmax's result y, by that of its input.
func SoftmaxGradient(dy, y []float32, cols int, scale float32) {
	for at := 0; at < len(dy); at += cols {
		y, dy := y[at:][:cols], dy[at:][:cols]
		rescale(dy, dy, dot(y, dy), scale)
		Mul(dy, dy, y)
	}
}
