// Products of 16-bit integers, of which AVX2 multiplies twice as many at once as it does floats. Adding them up takes
// instructions of its own, so they end up about 1.5 times as fast.
//
// Both operands are cut along their depth into parts. Each part of a row, or of a column, is scaled to a length of
// about √2³¹ and rounded. By the Cauchy-Schwarz inequality, the product of two parts then fits in 32 bits, so it is
// exact. Rounding moves a part by about 1e-4 of its length, where bfloat16 would move it by 2e-3.
//
// A part whose squares overflow a float32, from about 1e18, has no scale, and its products are NaN.

package kernel

// word holds two 16-bit integers, or the float32 scale that follows a part's integers.
type word = float32

// CanRound reports whether a product of this depth has a 16-bit form.
func CanRound(depth int) bool { return depth%(2*Lanes) == 0 }

// RoundedSize is the length of a rounded Weights' data.
func RoundedSize(rows, cols int) int { return PackedSize(rows/2+partsOf(rows), cols) }

func partsOf(rows int) int { return (rows + depth - 1) / depth }

// roundedPart gives the rows that a part of w spans, and where it starts in each rounded panel.
func (w Weights) roundedPart(part int) (from, to, start int) {
	steps, parts := w.Rows/(2*Lanes), partsOf(w.Rows)
	from, to = steps*part/parts*2*Lanes, steps*(part+1)/parts*2*Lanes
	return from, to, (from/2 + part) * panel
}

// Round fills one panel of w, which is Rounded, from that of exact, which is not.
func (w Weights) Round(index int, exact Weights) {
	var column [depth]float32
	var words [depth/2 + 1]word
	for part := range partsOf(w.Rows) {
		from, to, start := w.roundedPart(part)
		dst, src := w.Data[index*RoundedSize(w.Rows, panel)+start:], exact.Data[(index*w.Rows+from)*panel:]
		for j := range panel {
			for i := range to - from {
				column[i] = src[i*panel+j]
			}
			round(&words[0], &column[0], 1, to-from, 0)
			for i, v := range words[:(to-from)/2+1] {
				dst[i*panel+j] = v
			}
		}
	}
}

// roundedProduct is Product for Rounded weights. It rounds a few rows of a at a time.
func roundedProduct(c, a []float32, stride int, w Weights, e Epilogue, room *Panel) {
	const most = len(Panel{}) / (depth/2 + 1) / BlockRows * BlockRows
	rows, parts := len(c)/w.Cols, partsOf(w.Rows)
	for part := range parts {
		from, to, start := w.roundedPart(part)
		b := block{aRow: 4 * ((to-from)/2 + 1), aStep: 4, k: (to - from) / 2, floor: noFloor, rounded: true}
		if e.ReLU && part == parts-1 {
			b.floor = 0
		}
		for row := 0; row < rows; row += most {
			n, some := min(most, rows-row), e
			if e.Addend != nil {
				some.Addend = e.Addend[row*w.Cols:]
			}
			round(&room[0], &a[row*stride+from], n, to-from, 4*stride)
			for index := range Panels(w.Cols) {
				b.b = &w.Data[index*RoundedSize(w.Rows, panel)+start]
				b.run(c[row*w.Cols:], room[:], some, n, w.Cols, index*panel)
			}
		}
		e.Bias, e.Addend = nil, c
	}
}
