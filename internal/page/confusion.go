// This file lays out a confusion matrix: a table of counts while the classes are few, and a heat map beyond that.

package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

const (
	mostInTable   = 32 // classes
	mostNamed     = 5  // classes whose names fit above the columns
	mistakesShown = 6
	shades        = 10
)

type confusion struct {
	Run          string
	Rows         []confusionRow
	Mistakes     []mistake
	Named, Large bool
	// The heat map is a unit square for each cell: Layers has the path of each shade's cells.
	Layers []layer
	Ticks  []tick // placed in percent of the heat map's side
}

type confusionRow struct {
	Class    string
	Videos   int
	Correct  float64 // percent
	TakenFor string  // the commonest wrong answer
	Cells    []confusionCell
}

type confusionCell struct {
	Predicted string
	Count     int
	Shade     float64 // 0 to 1
}

type mistake struct {
	Class, Predicted string
	Count, Videos    int
}

type layer struct {
	Shade float64
	Path  string
}

func newConfusion(run Run) confusion {
	n := len(run.Classes)
	c := confusion{Run: run.Name, Named: n <= mostNamed, Large: n > mostInTable}
	for i, counts := range run.Confusion {
		r := confusionRow{Class: run.Classes[i], Videos: sum(counts)}
		commonest := 0
		r.Correct = 100 * float64(counts[i]) / float64(max(r.Videos, 1))
		for j, count := range counts {
			// The square root keeps rare mistakes visible.
			shade := math.Ceil(shades*math.Sqrt(float64(count)/float64(max(r.Videos, 1)))) / shades
			r.Cells = append(r.Cells, confusionCell{run.Classes[j], count, shade})
			if i != j && count > 0 {
				m := mistake{Class: r.Class, Predicted: run.Classes[j], Count: count, Videos: r.Videos}
				c.Mistakes = append(c.Mistakes, m)
				if count > commonest {
					r.TakenFor, commonest = run.Classes[j], count
				}
			}
		}
		c.Rows = append(c.Rows, r)
	}
	slices.SortStableFunc(c.Mistakes, func(a, b mistake) int { return cmp.Compare(b.Count, a.Count) })
	c.Mistakes = c.Mistakes[:min(len(c.Mistakes), mistakesShown)]
	if c.Large {
		c.drawHeatMap()
	}
	return c
}

func (c *confusion) drawHeatMap() {
	var paths [shades + 1]strings.Builder
	for i, r := range c.Rows {
		for j, cell := range r.Cells {
			if cell.Count > 0 {
				fmt.Fprintf(&paths[int(math.Round(cell.Shade*shades))], "M%d %dh1v1h-1z", j, i)
			}
		}
	}
	for level := 1; level <= shades; level++ {
		c.Layers = append(c.Layers, layer{float64(level) / shades, paths[level].String()})
	}
	n := float64(len(c.Rows))
	unit := newAxis(0, n/1.5, 0, 1).unit
	for class := 0.0; class <= n; class += unit {
		number := max(class, 1)
		c.Ticks = append(c.Ticks, tick{tenth(100 * (number - 0.5) / n), fmt.Sprint(number)})
	}
}

func sum(counts []int) (total int) {
	for _, count := range counts {
		total += count
	}
	return total
}
