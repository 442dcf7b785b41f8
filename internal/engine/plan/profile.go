// What each step of a program computes, and how long it takes.

package plan

import (
	"slices"
	"time"

	"github.com/gomlx/compute/shapes"

	"cate/internal/engine/trace"
)

// Kind says who computes a step.
type Kind string

// The kinds of step.
const (
	Loop    Kind = "loop"    // a fused loop
	Backend Kind = "backend" // a piece that the backend compiled
	Sum     Kind = "sum"     // an exchange between processes
)

// Step describes one step of a program.
type Step struct {
	Kind   Kind
	Ops    []Op
	Stored int // the elements that it leaves in memory

	Calls int           // since Profile
	Spent time.Duration // in all of those calls
}

// Op describes one operation of a step.
type Op struct {
	Name            string       // in a loop, the fused form, and otherwise the name that GoMLX uses
	Shape           shapes.Shape // of its result
	ReadsActivation bool         // whether any input is an activation that a loop computes
}

func (b *planner) describe(n *trace.Node) Op {
	op := Op{Name: n.Op.String(), Shape: n.Shape}
	op.ReadsActivation = slices.ContainsFunc(b.loops.Inputs(n), b.loops.IsTall)
	if b.loops.Owns(n) {
		op.Name = b.loops.Form(n)
	}
	return op
}

// Profile times the steps of every later run, and forgets the times so far.
func (p *Program) Profile() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timed = true
	for _, s := range p.steps {
		s.Calls, s.Spent = 0, 0
	}
}

// Steps describes the steps of each run, in order. It leaves out the work on fixed inputs, which is done only once.
func (p *Program) Steps() []Step {
	p.mu.Lock()
	defer p.mu.Unlock()
	steps := make([]Step, len(p.steps))
	for i, s := range p.steps {
		steps[i] = s.Step
	}
	return steps
}
