// Package work holds what every workflow takes from its caller: where to run, and who hears how it goes.
package work

import (
	"fmt"

	"cate/internal/engine"
)

// Options say where work runs and who hears of it. The zero value uses the best device, and is silent.
type Options struct {
	Device    string       // auto, cpu, cuda or cuda:N
	Precision string       // float32 (usual on a CPU), bfloat16 (usual on a GPU) or int16 (for a CPU)
	Workers   int          // goroutines that decode; 0 is one for each core
	World     engine.World // nil for a single process
	Force     bool         // replace outputs that are not cate's own, or have changed

	Notify   func(message string) // may be called from any goroutine
	Progress func(Progress)
}

// Progress says that Done of Total units of a Stage, such as "scanning" or "pretrain", are done.
type Progress struct {
	Stage       string
	Done, Total int
	Metrics     *Metrics // of the latest step, in training
}

// mostWorkers is more than any machine has cores.
const mostWorkers = 4096

// Check returns a usage error if an option is unknown or out of range.
func (o Options) Check() error {
	if o.Workers < 0 || o.Workers > mostWorkers {
		return Usagef("workers must be from 0 to %d, not %d", mostWorkers, o.Workers)
	}
	return Usage(o.choice().Check())
}

func (o Options) choice() engine.Options {
	return engine.Options{Device: o.Device, Precision: o.Precision, World: o.World}
}

// OpenDevice opens the chosen device, and passes on its warnings.
func (o Options) OpenDevice() (*engine.Device, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	d, err := engine.Open(o.choice())
	if err != nil {
		return nil, err
	}
	for _, warning := range d.Warnings {
		o.Sayf("warning: %s", warning)
	}
	return d, nil
}

// Ranks is the number of processes that share the work.
func (o Options) Ranks() int {
	if o.World == nil {
		return 1
	}
	return o.World.Size()
}

// IsFirst reports whether this is the process that writes files and speaks.
func (o Options) IsFirst() bool { return o.World == nil || o.World.Rank() == 0 }

// Say tells the caller one line.
func (o Options) Say(message string) {
	if o.Notify != nil {
		o.Notify(message)
	}
}

// Sayf is Say with a format.
func (o Options) Sayf(format string, args ...any) { o.Say(fmt.Sprintf(format, args...)) }

// Quietly returns options that show progress and say nothing.
func (o Options) Quietly() Options {
	o.Notify = nil
	return o
}

// Advance tells the caller how far the work has come.
func (o Options) Advance(p Progress) {
	if o.Progress != nil {
		o.Progress(p)
	}
}

// Stage returns Advance for one stage, in the form that lower packages take.
func (o Options) Stage(name string) func(done, total int) {
	return func(done, total int) { o.Advance(Progress{Stage: name, Done: done, Total: total}) }
}
