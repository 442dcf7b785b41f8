// Package kernel has the inner loops of the CPU's fast path, for x86-64 with AVX2 and FMA. Matrices are float32 and
// row-major. Each function runs on one core, on a tile small enough for its cache.
package kernel

import "math"

const (
	panel = 16  // columns that a product keeps in registers
	depth = 256 // rows of a panel that stay in the first-level cache
)

// Sizes that callers do well to keep to.
const (
	Lanes     = 8 // floats in a vector
	BlockRows = 6 // rows that a product keeps in registers
)

var (
	zeros   [panel]float32
	noFloor = float32(math.Inf(-1))
)

// Weights is the right operand of Product, stored as panels of 16 columns, zero-padded.
type Weights struct {
	Rows, Cols int
	Data       []float32 // of length PackedSize(Rows, Cols), or RoundedSize
	Rounded    bool      // to 16-bit integers
}

// PackedSize is the length of a Weights' data.
func PackedSize(rows, cols int) int { return rows * Panels(cols) * panel }

// Panels is the number of panels that hold so many columns.
func Panels(cols int) int { return (cols + panel - 1) / panel }

// Pack fills one panel from src [Rows, Cols].
func (w Weights) Pack(index int, src []float32) {
	packPanel(w.Data[index*w.Rows*panel:], src, w.Rows, w.Cols, w.Cols, index*panel)
}

// PackTransposed fills one panel from src [blocks, Cols, Rows/blocks].
func (w Weights) PackTransposed(index int, src []float32, blocks int) {
	k := w.Rows / blocks
	for block := range blocks {
		transposePanel(w.Data[(index*w.Rows+block*k)*panel:], src[block*w.Cols*k:], k, w.Cols, k, index*panel)
	}
}

// PackRows fills every panel from src [Rows, Cols], whose rows start stride apart.
func (w Weights) PackRows(src []float32, stride int) {
	for first := 0; first < w.Cols; first += panel {
		packPanel(w.Data[first*w.Rows:], src, w.Rows, w.Cols, stride, first)
	}
}

// PackColumns fills every panel from src [Cols, Rows], whose rows start stride apart.
func (w Weights) PackColumns(src []float32, stride int) {
	for first := 0; first < w.Cols; first += panel {
		transposePanel(w.Data[first*w.Rows:], src, w.Rows, w.Cols, stride, first)
	}
}

// packPanel sets dst [rows, panel] to the columns of src [rows, cols] from first on.
func packPanel(dst, src []float32, rows, cols, stride, first int) {
	if cols-first >= panel {
		copyPanel(&dst[:rows*panel][0], &src[first : (rows-1)*stride+first+panel][0], rows, 4*stride)
		return
	}
	clear(dst[:rows*panel])
	for i := range rows {
		copy(dst[i*panel:], src[i*stride+first:i*stride+cols])
	}
}

// transposePanel is packPanel for src [cols, rows].
func transposePanel(dst, src []float32, rows, cols, stride, first int) {
	column := func(j int) []float32 { return src[(first+j)*stride:][:rows] }
	j, used := 0, min(panel, cols-first)
	if used < panel {
		clear(dst[:rows*panel])
	}
	for ; j+4 <= used; j += 4 {
		a, b, c, d := column(j), column(j+1), column(j+2), column(j+3)
		for i := range a {
			four := (*[4]float32)(dst[i*panel+j:])
			four[0], four[1], four[2], four[3] = a[i], b[i], c[i], d[i]
		}
	}
	for ; j < used; j++ {
		for i, v := range column(j) {
			dst[i*panel+j] = v
		}
	}
}

// Epilogue is what Product does to a result while it is still in registers.
type Epilogue struct {
	Bias   []float32 // [cols], or nil
	Addend []float32 // [rows, cols], or nil
	ReLU   bool
}

// Product sets c [rows, w.Cols] to a·w, and applies the epilogue. The rows of a [rows, w.Rows] start stride apart,
// and may overlap. Only Rounded weights need room.
func Product(c, a []float32, stride int, w Weights, e Epilogue, room *Panel) {
	rows, parts := len(c)/w.Cols, partsOf(w.Rows)
	_ = a[(rows-1)*stride+w.Rows-1]
	if w.Rounded {
		roundedProduct(c, a, stride, w, e, room)
		return
	}
	for part := range parts {
		from, to := w.Rows*part/parts, w.Rows*(part+1)/parts
		b := block{aRow: 4 * stride, aStep: 4, k: to - from, floor: noFloor}
		if e.ReLU && part == parts-1 {
			b.floor = 0
		}
		for first := 0; first < w.Cols; first += panel {
			b.b = &w.Data[first*w.Rows+from*panel]
			b.run(c, a[from:], e, rows, w.Cols, first)
		}
		e.Bias, e.Addend = nil, c
	}
}

// Panel is working memory for AddOuter and for rounded products.
type Panel [40 * BlockRows * (depth/2 + 1)]float32

// AddOuter adds xᵀ·y to c [xCols, yCols], for y [rows, yCols] and x [rows, xCols], whose rows start stride apart.
func AddOuter(c, x []float32, stride int, y []float32, yCols int, packed *Panel) {
	rows, xCols := len(y)/yCols, len(c)/yCols
	_ = x[(rows-1)*stride+xCols-1]
	for from := 0; from < rows; from += depth {
		b := block{aRow: 4, aStep: 4 * stride, k: min(depth, rows-from), floor: noFloor, b: &y[from*yCols]}
		for first := 0; first < yCols; first += panel {
			if yCols != panel {
				packPanel(packed[:], y[from*yCols:], b.k, yCols, yCols, first)
				b.b = &packed[0]
			}
			b.run(c, x[from*stride:], Epilogue{Addend: c}, xCols, yCols, first)
		}
	}
}

// block is the argument of the assembly, which sets count blocks of rows of one panel of c to
// max(bias + a·b + addend, floor). Strides are in bytes.
type block struct {
	a, b, c, bias, addend *float32
	aRow, aStep, cRow     int
	k, count              int
	floor                 float32
	rounded               bool
}

// run computes the panel of c [rows, cols] that starts at column first.
func (b *block) run(c, a []float32, e Epilogue, rows, cols, first int) {
	if cols-first < panel {
		b.runNarrow(c, a, e, rows, cols, first)
		return
	}
	b.cRow, b.bias, b.addend = 4*cols, &zeros[0], nil
	if e.Bias != nil {
		b.bias = &e.Bias[first : first+panel][0]
	}
	sixes := rows / 6
	if rows%6 == 2 && sixes > 0 {
		sixes-- // 4 + 4 keeps the multipliers busy, and 6 + 1 + 1 does not
	}
	for row := 0; row < rows; {
		b.a, b.c = &a[row*b.aRow/4], &c[row*cols+first]
		if e.Addend != nil {
			b.addend = &e.Addend[:rows*cols][row*cols+first]
		}
		switch left := rows - row; {
		case row == 0 && sixes > 0:
			b.count = sixes
			b.times(6)
			row += 6 * sixes
		case left >= 4:
			b.count = left / 4
			b.times(4)
			row += left / 4 * 4
		default:
			b.count = left
			b.times(1)
			row = rows
		}
	}
}

// times calls the assembly for blocks of so many rows. A table of functions would make b escape to the heap.
func (b *block) times(rows int) {
	switch {
	case b.rounded && rows == 6:
		rounded6(b)
	case b.rounded && rows == 4:
		rounded4(b)
	case b.rounded:
		rounded1(b)
	case rows == 6:
		product6(b)
	case rows == 4:
		product4(b)
	default:
		product1(b)
	}
}

// runNarrow computes a last panel of fewer than 16 columns, through a copy that is 16 wide.
func (b *block) runNarrow(c, a []float32, e Epilogue, rows, cols, first int) {
	const batch = 48
	var bias [panel]float32
	var wide [batch * panel]float32
	if e.Bias != nil {
		copy(bias[:], e.Bias[first:])
	}
	for row := 0; row < rows; row += batch {
		n, padded := min(batch, rows-row), Epilogue{Bias: bias[:]}
		if e.Addend != nil {
			packPanel(wide[:], e.Addend[row*cols:], n, cols, cols, first)
			padded.Addend = wide[:]
		}
		inner := *b
		inner.run(wide[:], a[row*b.aRow/4:], padded, n, panel, 0)
		for i := range n {
			copy(c[(row+i)*cols+first:(row+i+1)*cols], wide[i*panel:])
		}
	}
}
