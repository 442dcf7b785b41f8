// Running a loop: its rows are cut into chunks, which workers take in turn, and chunks into tiles. Each chunk has
// its own partial sums, so the result does not depend on which worker was quicker.

package fuse

import (
	"slices"

	"cate/internal/engine/kernel"
	"cate/internal/engine/trace"
)

const (
	minTile, maxTile = 96, 240  // rows: enough to pay for reading the weights, few enough to stay in the cache
	tileFloats       = 16 << 10 // of the widest value in a tile
	minChunk         = 1024     // rows that pay for one more copy of the sums
	maxSums          = 8 << 20  // floats in all copies of a loop's sums, unless there are more workers
)

// Loop computes several nodes in one pass over their rows.
type Loop struct {
	Nodes         []*trace.Node // all that it computes
	Reads, Writes []*trace.Node // the values that it takes from memory, and leaves there
	Weights       []*trace.Node // the fixed values that LayOut takes, once, in place of every run

	ops        []*op
	fixed      map[*op][]kernel.Weights // for each operation on Weights, what LayOut made of them
	rows, tile int
	align      int                 // rows that one worker must take together
	local      map[*trace.Node]int // for each value that is not written, its tile's place in a worker's memory
	scratch    int                 // where the operations' scratch starts
	floats     int                 // a worker's memory
	sums       int                 // floats in the results of all sums
}

func (g *Graph) newLoop(nodes []*trace.Node, users map[*trace.Node][]*trace.Node) *Loop {
	l := &Loop{
		Nodes: nodes, rows: g.ops[nodes[0]].rows, align: 1,
		local: map[*trace.Node]int{}, fixed: map[*op][]kernel.Weights{},
	}
	outside := func(n *trace.Node) bool { return !slices.Contains(nodes, n) }
	widest, scratch, tileScratch := 1, 0, 0
	for _, n := range nodes {
		o := g.ops[n]
		l.ops = append(l.ops, o)
		reads := g.Inputs(n)
		if o.layOut != nil && g.Fixed[o.whole[0]] {
			l.Weights, l.fixed[o] = append(l.Weights, o.whole[0]), nil
			reads = slices.Concat(o.tiles, o.whole[1:])
		}
		for _, in := range reads {
			if outside(in) && !slices.Contains(l.Reads, in) {
				l.Reads = append(l.Reads, in)
			}
		}
		if slices.ContainsFunc(users[n], outside) {
			l.Writes = append(l.Writes, n)
		}
		switch o.kind {
		case byRow:
			widest = max(widest, n.Shape.Size()/l.rows)
		case sum:
			l.sums += o.sums
		case scatter:
			for step := l.align; l.align%o.pixels != 0; {
				l.align += step
			}
		}
		scratch, tileScratch = max(scratch, o.scratch), max(tileScratch, o.tileScratch)
	}
	l.tile = min(max(tileFloats/max(widest, scratch)/48*48, minTile), maxTile)
	for _, n := range nodes {
		if !slices.Contains(l.Writes, n) {
			l.local[n] = l.scratch
			l.scratch += n.Shape.Size() / l.rows * l.tile
		}
	}
	l.floats = l.scratch + scratch*(l.tile+2) + tileScratch + kernel.Slack // a window may need a row on either side
	return l
}

// chunks is the number of parts that the rows are dealt out in.
func (l *Loop) chunks(workers int) int {
	if l.sums == 0 {
		return min(max(l.rows/(4*l.tile*workers), 1)*workers, 64*workers, l.rows/l.align)
	}
	each := min(l.rows/minChunk, maxSums/l.sums, 32*workers) / workers
	return min(max(each, 1)*workers, l.rows/l.align)
}

// tileOf evens out the tiles of a chunk, since a last one of a few rows would read all the weights for little. A sum's
// rounding depends on its tiles, so those stay as they are.
func (l *Loop) tileOf(rows int) int {
	if l.sums > 0 {
		return l.tile
	}
	tiles := (rows + l.tile - 1) / l.tile
	return (rows + kernel.BlockRows*tiles - 1) / (kernel.BlockRows * tiles) * kernel.BlockRows
}

// LayOut packs the Weights, whose values memory gives, for all runs. It comes before the first. With rounds, their
// products are of 16-bit integers.
func (l *Loop) LayOut(pool *Pool, workers int, memory map[*trace.Node][]float32, rounds bool) {
	s := &shared{pool: pool, workers: workers, lasting: true, rounds: rounds}
	defer s.release()
	for o := range l.fixed {
		l.fixed[o] = o.layOut(s, memory[o.whole[0]])
	}
}

// Run computes the loop. memory gives the values of Reads, and the places for Writes; bytes gives the Reads that
// are pixels.
func (l *Loop) Run(pool *Pool, workers int, memory map[*trace.Node][]float32, bytes map[*trace.Node][]byte) {
	s := &shared{pool: pool, workers: workers, bytes: bytes}
	defer s.release()
	chunks := l.chunks(workers)
	bodies, partial := make([]body, len(l.ops)), make([][]float32, len(l.ops))
	weights := make([][]kernel.Weights, len(l.ops))
	for i, o := range l.ops {
		whole := make([][]float32, len(o.whole))
		for j, in := range o.whole {
			whole[j] = memory[in]
		}
		bodies[i], weights[i] = o.prepare(s, whole), l.fixed[o]
		if o.layOut != nil && weights[i] == nil {
			weights[i] = o.layOut(s, whole[0])
		}
		if o.kind == sum {
			partial[i] = s.floats(chunks * o.sums)
		}
	}
	own, panels := make([][]float32, workers), make([]*kernel.Panel, workers)
	for w := range own {
		own[w], panels[w] = s.floats(l.floats), (*kernel.Panel)(s.floats(len(kernel.Panel{})))
	}
	s.forEach(chunks, l.rows*l.floats/l.tile, func(worker, chunk int) {
		units := l.rows / l.align
		from, to := units*chunk/chunks*l.align, units*(chunk+1)/chunks*l.align
		dst, in := make([]rowsAt, len(l.ops)), make([][]rowsAt, len(l.ops))
		for i, n := range l.Nodes {
			switch o := l.ops[i]; o.kind {
			case byRow:
				dst[i] = l.locate(n, memory, own[worker])
			case scatter:
				dst[i].data = memory[n]
			case sum:
				dst[i].data = partial[i][chunk*o.sums:][:o.sums]
				clear(dst[i].data)
			}
			for _, input := range l.ops[i].tiles {
				in[i] = append(in[i], l.locate(input, memory, own[worker]))
			}
		}
		var tiles [][]float32
		for size := l.tileOf(to - from); from < to; from += size {
			t := tile{from: from, to: min(from+size, to), scratch: own[worker][l.scratch:], panel: panels[worker]}
			for i, do := range bodies {
				tiles, t.weights = tiles[:0], weights[i]
				for _, input := range in[i] {
					tiles = append(tiles, input.of(t))
				}
				do(t, dst[i].of(t), tiles)
			}
		}
	})
	for i, o := range l.ops {
		if o.kind == sum {
			s.addParts(partial[i][:o.sums], partial[i][o.sums:])
			o.finish(memory[l.Nodes[i]], partial[i][:o.sums])
		}
	}
}

// rowsAt finds a value's tiles. With no cols, each tile gets all of the data.
type rowsAt struct {
	data         []float32
	cols, stride int // stride is 0 where every tile uses the same place
}

func (r rowsAt) of(t tile) []float32 {
	if r.cols == 0 {
		return r.data
	}
	return r.data[t.from*r.stride:][:(t.to-t.from)*r.cols]
}

func (l *Loop) locate(n *trace.Node, memory map[*trace.Node][]float32, own []float32) rowsAt {
	cols := n.Shape.Size() / l.rows
	if at, ok := l.local[n]; ok {
		return rowsAt{data: own[at:], cols: cols}
	}
	return rowsAt{data: memory[n], cols: cols, stride: cols}
}

// addParts adds to total each of the copies that lie end to end in parts.
func (s *shared) addParts(total, parts []float32) {
	const span = 4096
	if len(parts) == 0 {
		return
	}
	s.forEach((len(total)+span-1)/span, len(parts), func(_, i int) {
		dst := total[i*span : min((i+1)*span, len(total))]
		for at := i * span; at < len(parts); at += len(total) {
			kernel.Add(dst, dst, parts[at:at+len(dst)])
		}
	})
}
