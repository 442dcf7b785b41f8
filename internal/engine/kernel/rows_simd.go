//go:build amd64 && goexperiment.simd

// What a transformer does between its products: GELU, layer norm and softmax, and their gradients. Every row's length
// must be a multiple of Lanes.
//
// Even a row's single numbers are held in vectors. Go computes a float32 with SSE, and each switch between that and AVX
// takes about as long as a row.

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

// total has the sum of v's lanes in each of its own.
func total(v vector) vector {
	v = v.Add(v.ConcatPermute128Scalars(1, 0, v))
	v = v.Add(v.ConcatPermuteScalarsGrouped(2, 3, 4, 5, v))
	return v.Add(v.ConcatPermuteScalarsGrouped(1, 0, 7, 6, v))
}

// greatest is total for the maximum.
func greatest(v vector) vector {
	v = v.Max(v.ConcatPermute128Scalars(1, 0, v))
	v = v.Max(v.ConcatPermuteScalarsGrouped(2, 3, 4, 5, v))
	return v.Max(v.ConcatPermuteScalarsGrouped(1, 0, 7, 6, v))
}

// exp2 replaces each x by 2 to the power (x − top)·scale, which must not be positive, and returns their sum. It gives
// nothing below 2⁻⁸⁰, since subnormal numbers would slow the products that follow.
func exp2(x []float32, top, scale vector) vector {
	const rounder = 3<<22 + 127 // adding it leaves the nearest integer in the low bits, biased as an exponent is
	floor, round := all(-80), all(rounder)
	// The minimax polynomial for 2ᶠ on [−½, ½] that is 1 at 0. Its relative error is below 1e-7.
	c0, c1, c2 := all(1), all(0.693146978), all(0.240222421)
	c3, c4, c5 := all(0.0555073372), all(0.00967151264), all(0.00132647333)
	var sum vector
	xs := vectors(x)
	for i := range xs {
		power := floor.Max(load(&xs[i]).Sub(top).Mul(scale))
		whole := power.Add(round)
		f := power.Sub(whole.Sub(round))
		y := c5.MulAdd(f, c4).MulAdd(f, c3).MulAdd(f, c2).MulAdd(f, c1).MulAdd(f, c0)
		y = y.Mul(whole.ToBits().ShiftAllLeft(23).BitsToFloat32())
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
	exp2(dst, vector{}, all(-math.Log2E/2))
}

// tailRatio sets dst to Φ(−|x|)/exp(−x²/2), by formula 26.2.17 of Abramowitz and Stegun. Φ is then within 1e-7.
func tailRatio(dst, x []float32) {
	const density = 1 / (math.Sqrt2 * math.SqrtPi)
	one, p, magnitude := all(1), all(0.2316419), archsimd.BroadcastUint32x8(math.MaxInt32)
	b1, b2, b3 := all(0.319381530*density), all(-0.356563782*density), all(1.781477937*density)
	b4, b5 := all(-1.821255978*density), all(1.330274429*density)
	ds, xs := vectors(dst), vectors(x)
	for i := range ds {
		t := one.Div(load(&xs[i]).ToBits().And(magnitude).BitsToFloat32().MulAdd(p, one))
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
		zero, one, density := vector{}, all(1), all(1/(math.Sqrt2*math.SqrtPi))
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

func sumOf(x []float32) vector {
	var sum vector
	xs := vectors(x)
	for i := range xs {
		sum = sum.Add(load(&xs[i]))
	}
	return total(sum)
}

func dot(x, y []float32) vector {
	var sum vector
	xs, ys := vectors(x), vectors(y)
	for i := range xs {
		sum = sum.Add(load(&xs[i]).Mul(load(&ys[i])))
	}
	return total(sum)
}

// rescale sets dst to (x − centre)·scale.
func rescale(dst, x []float32, centre, scale vector) {
	ds, xs := vectors(dst), vectors(x)
	for i := range ds {
		load(&xs[i]).Sub(centre).Mul(scale).StoreArray(&ds[i])
	}
}

// standardise does one row of n elements, and returns what it multiplied by.
func standardise(dst, x []float32, n, epsilon vector) vector {
	rescale(dst, x, sumOf(x).Div(n), all(1))
	scale := all(1).Div(dot(dst, dst).Div(n).Add(epsilon).Sqrt())
	rescale(dst, dst, vector{}, scale)
	return scale
}

// Standardise sets each row of dst [rows, cols] to that of x, less its mean and divided by √(its variance + epsilon).
func Standardise(dst, x []float32, cols int, epsilon float32) {
	n, added := all(float32(cols)), all(epsilon)
	for at := 0; at < len(dst); at += cols {
		standardise(dst[at:][:cols], x[at:][:cols], n, added)
	}
	archsimd.ClearAVXUpperBits()
}

// StandardiseGradient sets dx to the gradient of x, where dy is that of Standardise's result.
func StandardiseGradient(dx, x, dy []float32, cols int, epsilon float32) {
	n, added := all(float32(cols)), all(epsilon)
	for at := 0; at < len(dx); at += cols {
		y, dy := dx[at:][:cols], dy[at:][:cols]
		scale := standardise(y, x[at:][:cols], n, added)
		mean, along := sumOf(dy).Div(n), dot(y, dy).Div(n)
		ys, dys := vectors(y), vectors(dy)
		for i := range ys {
			load(&dys[i]).Sub(load(&ys[i]).MulAdd(along, mean)).Mul(scale).StoreArray(&ys[i])
		}
	}
	archsimd.ClearAVXUpperBits()
}

// Softmax replaces the first used columns of each row of x by the softmax of scale times them, and the rest, which pad
// it to whole panels, by next to nothing. The scale must be positive.
func Softmax(x []float32, used int, scale float32) {
	cols := PackedSize(1, used)
	var padding [panel]float32
	for i := panel - (cols - used); i < panel; i++ {
		padding[i] = noFloor
	}
	factor, pads := all(scale*math.Log2E), vectors(padding[:])
	for at := 0; at < len(x); at += cols {
		row := x[at:][:cols]
		xs := vectors(row)
		last := len(xs) - 2
		even, odd := load(&xs[last]).Add(load(&pads[0])), load(&xs[last+1]).Add(load(&pads[1]))
		even.StoreArray(&xs[last])
		odd.StoreArray(&xs[last+1])
		for i := 0; i < last; i += 2 {
			even, odd = even.Max(load(&xs[i])), odd.Max(load(&xs[i+1]))
		}
		sum := exp2(row, greatest(even.Max(odd)), factor)
		rescale(row, row, vector{}, all(1).Div(sum))
	}
	archsimd.ClearAVXUpperBits()
}

// SoftmaxGradient replaces dy [rows, cols], the gradient of Softmax's result y, by that of its input.
func SoftmaxGradient(dy, y []float32, cols int, scale float32) {
	factor := all(scale)
	for at := 0; at < len(dy); at += cols {
		row := dy[at:][:cols]
		rescale(row, row, dot(row, y[at:][:cols]), factor)
	}
	archsimd.ClearAVXUpperBits()
	Mul(dy, dy, y)
}
