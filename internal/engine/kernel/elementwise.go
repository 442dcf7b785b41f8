// Element-wise operations. Operand b is as long as dst, or is one row that every row of a shares.

package kernel

// Elementwise is the type of Add, Mul and Gate.
type Elementwise func(dst, a, b []float32)

// Add sets dst to a + b.
func Add(dst, a, b []float32) { add(&dst[0], &a[:len(dst)][0], &b[0], len(dst)/len(b), len(b)) }

// Mul sets dst to a × b.
func Mul(dst, a, b []float32) { mul(&dst[0], &a[:len(dst)][0], &b[0], len(dst)/len(b), len(b)) }

// Gate sets dst to b where a is positive, and to zero elsewhere.
func Gate(dst, a, b []float32) { gate(&dst[0], &a[:len(dst)][0], &b[0], len(dst)/len(b), len(b)) }

// AddRows adds every row of x to dst. x's rows are first summed on their own, in four interleaved parts, which
// rounds less than one running total would.
func AddRows(dst, x []float32) { addRows(&dst[0], &x[0], len(x)/len(dst), len(dst)) }

// ReLU sets dst to max(a, 0). A NaN stays a NaN.
func ReLU(dst, a []float32) { relu(&dst[0], &a[:len(dst)][0], &a[0], 1, len(dst)) }

// Combine sets dst to a weighted sum of stretches of src that start stride apart. At most five weights may be other
// than zero, and dst's length must be a multiple of 8.
func Combine(dst, src, weights []float32, stride int) {
	var t terms
	n := 0
	for i, w := range weights {
		if w != 0 {
			t.src[n], t.weight[n] = &src[i*stride:][:len(dst)][0], w
			n++
		}
	}
	if n == 0 {
		clear(dst)
		return
	}
	for ; n < len(t.src); n++ {
		t.src[n] = t.src[0]
	}
	combine(&dst[0], &t, len(dst))
}

type terms struct {
	src    [5]*float32
	weight [5]float32
}
