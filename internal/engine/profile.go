// Printing the plans of a device's functions, with the time of each step.

package engine

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gomlx/compute/shapes"

	"cate/internal/engine/plan"
)

// Profile starts to time each step of the device's functions, and forgets any earlier times.
func (d *Device) Profile() {
	d.profiling.Store(true)
	for _, f := range d.liveFunctions() {
		for _, c := range f.programs() {
			c.program.Profile()
		}
	}
}

// WritePlans prints the steps of each compiled function that has not been freed, with their times since Profile.
// A function has a plan for each set of input shapes.
func (d *Device) WritePlans(w io.Writer) error {
	var plans []string
	for _, f := range d.liveFunctions() {
		for _, c := range f.programs() {
			plans = append(plans, formatPlan(f.name+", for "+c.largest, c.program.Steps()))
		}
	}
	_, err := io.WriteString(w, strings.Join(plans, "\n"))
	return err
}

// liveFunctions lists the functions that have not been freed, in the order that they were made.
func (d *Device) liveFunctions() []*Function {
	numbers := map[*Function]int64{}
	for f, number := range d.functions.Range {
		numbers[f.(*Function)] = number.(int64)
	}
	byNumber := func(a, b *Function) int { return cmp.Compare(numbers[a], numbers[b]) }
	return slices.SortedFunc(maps.Keys(numbers), byNumber)
}

// programs lists what has been compiled, in the order of compiling.
func (f *Function) programs() []*compiled {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.SortedFunc(maps.Values(f.compiled), func(a, b *compiled) int { return a.number - b.number })
}

// largestInput names the input with the most elements, such as "pixels [8 16 224 224 3]".
func largestInput(names []string, inputs []shapes.Shape) string {
	largest, size := "no input", -1
	for i, shape := range inputs {
		if shape.Size() > size {
			largest, size = fmt.Sprint(names[i], " ", shape.Dimensions), shape.Size()
		}
	}
	return largest
}

func formatPlan(title string, steps []plan.Step) string {
	var total time.Duration
	calls, counts, times := 0, map[plan.Kind]int{}, map[plan.Kind]time.Duration{}
	for _, s := range steps {
		calls = max(calls, s.Calls)
		counts[s.Kind]++
		times[s.Kind] += meanTime(s)
		total += meanTime(s)
	}
	var text strings.Builder
	line := func(label, kind any, mean time.Duration, what string) {
		milliseconds, share := "-", "-"
		if total > 0 {
			milliseconds = fmt.Sprintf("%.3f", 1000*mean.Seconds())
			share = fmt.Sprintf("%.1f%%", 100*mean.Seconds()/total.Seconds())
		}
		fmt.Fprintf(&text, planColumns, label, kind, milliseconds, share, what)
	}
	fmt.Fprintf(&text, "%s: %s timed\n", title, counted(calls, "call"))
	fmt.Fprintf(&text, planColumns, "step", "kind", "ms/call", "share", "operations")
	for i, s := range steps {
		line(i+1, s.Kind, meanTime(s), describeStep(s))
	}
	for _, kind := range []plan.Kind{plan.Loop, plan.Backend, plan.Sum} {
		if counts[kind] > 0 {
			line("total", kind, times[kind], counted(counts[kind], "step"))
		}
	}
	line("total", "all", total, counted(len(steps), "step"))
	return text.String()
}

const planColumns = "%5v  %-7v  %9s  %6s  %s\n"

func meanTime(s plan.Step) time.Duration { return s.Spent / time.Duration(max(s.Calls, 1)) }

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func describeStep(s plan.Step) string {
	switch s.Kind {
	case plan.Loop:
		return describeLoop(s.Ops)
	case plan.Sum:
		return fmt.Sprint(counted(len(s.Ops), "tensor"), ", ", counted(elements(s.Ops), "value"))
	default:
		return describePiece(s.Ops)
	}
}

// describeLoop lists every operation in order. Neighbours whose results have one shape share it.
func describeLoop(ops []plan.Op) string {
	parts := make([]string, len(ops))
	for i, op := range ops {
		parts[i] = op.Name
		if i+1 == len(ops) || !ops[i+1].Shape.Equal(op.Shape) {
			parts[i] += fmt.Sprint(" ", op.Shape.Dimensions)
		}
	}
	return strings.Join(parts, ", ")
}

// describePiece counts a piece's operations, which may be thousands, and names the kinds that write the most.
func describePiece(ops []plan.Op) string {
	const shown = 4
	byName := map[string][]plan.Op{}
	for _, op := range ops {
		byName[op.Name] = append(byName[op.Name], op)
	}
	names := slices.SortedFunc(maps.Keys(byName), func(a, b string) int {
		return cmp.Or(elements(byName[b])-elements(byName[a]), strings.Compare(a, b))
	})
	var parts []string
	for _, name := range names[:min(shown, len(names))] {
		same := byName[name]
		largest := slices.MaxFunc(same, func(a, b plan.Op) int { return a.Shape.Size() - b.Shape.Size() })
		if len(same) > 1 {
			name = fmt.Sprintf("%d %s up to", len(same), name)
		}
		parts = append(parts, fmt.Sprint(name, " ", largest.Shape.Dimensions))
	}
	if len(names) > shown {
		parts = append(parts, "...")
	}
	return counted(len(ops), "op") + ": " + strings.Join(parts, ", ")
}

// elements is the size of all the operations' results.
func elements(ops []plan.Op) (n int) {
	for _, op := range ops {
		n += op.Shape.Size()
	}
	return n
}
