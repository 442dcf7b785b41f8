// A transformer's row functions and the 16-bit product, against float64.

package kernel

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func tryRows(t *testing.T, test func(c *trial)) {
	if !HasRows {
		t.Skip("this build lacks GOEXPERIMENT=simd")
	}
	try(t, test)
}

// normal draws n values with this standard deviation.
func (c *trial) normal(n int, deviation float64) []float32 {
	x := c.floats(n)
	for i := range x {
		x[i] = float32(deviation * c.NormFloat64())
	}
	return x
}

func (c *trial) near(want float64, got float32, tolerance float64) {
	if !(math.Abs(want-float64(got)) <= tolerance) {
		c.Helper()
		require.InDelta(c, want, got, tolerance)
	}
}

func TestGELU(t *testing.T) {
	tryRows(t, func(c *trial) {
		n := Lanes * c.upTo(300)
		x, dy, y, dx := c.normal(n, math.Pow(10, 3*c.Float64()-1.5)), c.normal(n, 1), c.floats(n), c.floats(n)
		x[0], x[1], x[2] = 0, 1e12, -1e12
		GELU(y, x)
		GELUGradient(dx, x, dy)
		for i := range x {
			x, dy := float64(x[i]), float64(dy[i])
			share, density := math.Erfc(-x/math.Sqrt2)/2, math.Exp(-x*x/2)/math.Sqrt(2*math.Pi)
			c.near(x*share, y[i], 5e-7*max(1, x))
			c.near(dy*(share+x*density), dx[i], 1e-6*math.Abs(dy))
		}
	})
}

func TestStandardise(t *testing.T) {
	tryRows(t, func(c *trial) {
		rows, cols, epsilon := c.upTo(4), Lanes*c.upTo(100), c.Float64()
		x, y := c.normal(rows*cols, 2), c.floats(rows*cols)
		for i := range x {
			x[i] += 100 // the mean of the squares, less the square of the mean, would lose most digits
		}
		Standardise(y, x, cols, float32(epsilon))
		for row := range rows {
			var mean, squares float64
			for _, v := range x[row*cols:][:cols] {
				mean, squares = mean+float64(v)/float64(cols), squares+float64(v)*float64(v)/float64(cols)
			}
			for i := row * cols; i < (row+1)*cols; i++ {
				c.near((float64(x[i])-mean)/math.Sqrt(squares-mean*mean+epsilon), y[i], 1e-4)
			}
		}
	})
}

func TestSoftmax(t *testing.T) {
	tryRows(t, func(c *trial) {
		rows, used, scale := c.upTo(4), c.upTo(300), float32(0.01+c.Float64())
		cols := PackedSize(1, used)
		y := c.normal(rows*cols, math.Pow(10, 4*c.Float64()-1))
		x := slices.Clone(y)
		Softmax(y, used, scale)
		for row := range rows {
			x, want, sum := x[row*cols:][:used], make([]float64, cols), 0.0
			top := float64(slices.Max(x))
			for i, v := range x {
				want[i] = math.Exp((float64(v) - top) * float64(scale))
				sum += want[i]
			}
			for i, v := range want {
				c.near(v/sum, y[row*cols+i], 1e-5*v/sum+1e-12)
			}
		}
	})
}

func TestANaNIsNeverLost(t *testing.T) {
	tryRows(t, func(c *trial) {
		const n = 2 * panel
		x, y, at := c.normal(n, 1), c.floats(n), c.IntN(n)
		w := c.rounded(c.normal(n*n, 1), n, n)
		x[at] = float32(math.NaN())
		for _, f := range []func(){
			func() { GELU(y, x) },
			func() { Standardise(y, x, n, 1e-6) },
			func() { Product(y, x, n, w, Epilogue{ReLU: true}, new(Panel)) },
			func() { Softmax(append(y[:0], x...), n, 1) },
		} {
			f()
			require.True(c, math.IsNaN(float64(y[at])))
		}
	})
}

func TestRoundingNeverMakesAnOverflowFinite(t *testing.T) {
	try(t, func(c *trial) {
		const n = 2 * panel
		for _, huge := range []float64{1e20, -math.MaxFloat32, math.Inf(1), math.Inf(-1)} {
			x, y := c.normal(2*n, 1), c.floats(2*n)
			x[c.IntN(n)] = float32(huge)
			Product(y, x, n, c.rounded(c.normal(n*n, 1), n, n), Epilogue{}, new(Panel))
			for i, v := range y {
				finite := math.Abs(float64(v)) <= math.MaxFloat32
				require.Equal(c, i >= n, finite, "only the row with %v has no value", huge)
			}
		}
	})
}

// With equal elements, every rounding error has the same sign, and the sum comes nearest to 2³¹.
func TestTheLargestRoundedSumsFit(t *testing.T) {
	try(t, func(c *trial) {
		k, y := 2*Lanes*c.upTo(depth/Lanes), c.floats(1)
		used, value := c.upTo(k), float32(math.Exp(20*c.Float64()-10))
		x := c.floats(k)
		clear(x)
		for i := range used {
			x[i] = value
		}
		Product(y, x, k, c.rounded(x, k, 1), Epilogue{}, new(Panel))
		require.InEpsilon(c, float32(used)*value*value, y[0], 1e-3)
	})
}

// rounded lays out b [rows, cols] in 16 bits.
func (c *trial) rounded(b []float32, rows, cols int) Weights {
	exact := Weights{Rows: rows, Cols: cols, Data: c.floats(PackedSize(rows, cols))}
	exact.PackRows(b, cols)
	w := Weights{Rows: rows, Cols: cols, Data: c.floats(RoundedSize(rows, cols)), Rounded: true}
	for index := range Panels(cols) {
		w.Round(index, exact)
	}
	return w
}

func TestRoundedProduct(t *testing.T) {
	room := new(Panel)
	try(t, func(c *trial) {
		rows, k, cols := c.upTo(20), 2*Lanes*c.upTo(40), c.upTo(40)
		if c.IntN(20) == 0 {
			rows += 240 // more than are rounded at a time
		}
		stride, size := c.upTo(k+3), math.Pow(10, 12*c.Float64()-6)
		a, b, got := c.normal((rows-1)*stride+k, size), c.normal(k*cols, 1/size), c.floats(rows*cols)
		switch c.IntN(4) {
		case 0:
			clear(a[:k])
		case 1: // one element is nearly all of the first row
			a[c.IntN(k)] *= 1e4
		case 2: // the first row is parallel to the first column, so their product is as large as any can be
			for j := range k {
				b[j*cols] = a[j] / float32(size*size)
			}
		}
		e := Epilogue{Bias: c.floatsOrNil(cols), Addend: c.floatsOrNil(rows * cols), ReLU: c.IntN(2) == 0}
		Product(got, a, stride, c.rounded(b, k, cols), e, room)
		for i, v := range got {
			var sum, aSquares, bSquares float64
			for j := range k {
				x, y := float64(a[i/cols*stride+j]), float64(b[j*cols+i%cols])
				sum, aSquares, bSquares = sum+x*y, aSquares+x*x, bSquares+y*y
			}
			if e.Bias != nil {
				sum += float64(e.Bias[i%cols])
			}
			if e.Addend != nil {
				sum += float64(e.Addend[i])
			}
			if e.ReLU {
				sum = max(sum, 0)
			}
			c.near(sum, v, 1e-4*math.Sqrt(aSquares*bSquares)+1e-6)
		}
	})
}
