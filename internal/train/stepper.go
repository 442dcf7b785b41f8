// One optimiser step: the order in which its graphs run, and the state that they change.

package train

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/model"
	"cate/internal/tensor"
)

// ErrNotFinite is the error of a step whose result was thrown away.
var ErrNotFinite = errors.New("the loss or the update was not finite")

// Stepper holds a model and its optimiser on a device.
type Stepper struct {
	device   *engine.Device
	task     Task
	settings config.Settings
	pipeline *augment.Pipeline
	spec     model.Spec
	patches  model.PatchShape // of a view, if the encoder is an adapter
	micro    int              // micro-batches in a step
	state    engine.Arrays    // weights, the optimiser's slots, and the objective's own state

	forward, loss, backward, update *engine.Function
}

// NewStepper starts from whatever of from fits the task, and draws the rest. The settings' NormGroup must be set.
func NewStepper(d *engine.Device, t Task, c config.Settings, p *augment.Pipeline, from tensor.Named) (*Stepper, error) {
	s := &Stepper{device: d, task: t, settings: c, pipeline: p, micro: c.Batch / c.NormGroup}
	var err error
	if s.spec, err = t.Spec(c, p); err != nil {
		return nil, err
	}
	if c.Adapts() {
		if s.patches, err = model.PatchShapeOf(c); err != nil {
			return nil, err
		}
	}
	if s.state, err = d.UploadAll(s.initialState(from)); err != nil {
		return nil, err
	}
	s.forward = d.Jit("encoding", s.forwardGraph)
	s.loss = d.Jit("the training step", s.lossGraph)
	s.backward = d.Jit("the encoder's gradient", s.backwardGraph)
	s.update = d.Jit("the update", s.updateGraph)
	return s, nil
}

func (s *Stepper) initialState(from tensor.Named) tensor.Named {
	state, fresh := tensor.Named{}, model.Spec{}
	for name, w := range s.spec {
		given, fits := from[name]
		fits = fits && slices.Equal(given.Dims, w.Dims)
		if fits {
			state[name] = given
		} else {
			fresh[name] = w
		}
		if !s.isLearnt(name) {
			continue
		}
		for _, slot := range s.task.optimiser(name).Slots {
			value, resumed := from[slotOf(slot, name)]
			if !resumed || !fits {
				value = tensor.Tensor{Dims: w.Dims, Data: make([]float32, w.Size())}
			}
			state[slotOf(slot, name)] = value
		}
	}
	maps.Copy(state, fresh.Init(s.settings.Seed))
	for name, w := range engine.Under(Kept+".", fresh) {
		if original, ok := state[name]; ok && slices.Equal(original.Dims, w.Dims) {
			state[Kept+"."+name] = original
		}
	}
	return state
}

// State copies all that a checkpoint needs to the host.
func (s *Stepper) State() (tensor.Named, error) { return s.state.Download() }

// Free releases the stepper's memory on the device.
func (s *Stepper) Free() {
	s.state.Free()
	for _, f := range []*engine.Function{s.forward, s.loss, s.backward, s.update} {
		f.Free()
	}
}

// Step learns from one batch, and returns the task's metrics. It waits for the device. If it fails, the state is
// as it was.
func (s *Stepper) Step(in Input, rate float64) (map[string]float64, error) {
	sums, err := s.sums(in)
	defer sums.Free()
	if err != nil {
		return nil, err
	}
	scalars, err := s.device.UploadAll(tensor.Named{
		"rate":     {Data: []float32{float32(rate)}},
		"step":     {Data: []float32{float32(in.Step + 1)}},
		"progress": {Data: []float32{float32(in.Step) / float32(max(s.settings.Steps, 1))}},
	})
	if err != nil {
		return nil, err
	}
	defer scalars.Free()
	next, err := s.update.Call(engine.Merge(s.state, sums, scalars))
	if err != nil {
		return nil, err
	}
	defer next.Free() // after the exchange below, it holds the old state
	metrics, err := readMetrics(engine.Under(metricOf, engine.Merge(sums, next)))
	if err != nil {
		return nil, err
	}
	for name, old := range s.state {
		if updated := next[name]; updated != nil {
			s.state[name], next[name] = updated, old
		}
	}
	return metrics, nil
}

func readMetrics(arrays engine.Arrays) (map[string]float64, error) {
	tensors, err := arrays.Download()
	if err != nil {
		return nil, err
	}
	metrics := map[string]float64{}
	for name, t := range tensors {
		value := float64(t.Data[0])
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, ErrNotFinite
		}
		metrics[name] = value
	}
	delete(metrics, "check")
	return metrics, nil
}

// sums gives this process's gradients and batch statistics, and the metrics. The caller frees them even on failure.
func (s *Stepper) sums(in Input) (engine.Arrays, error) {
	onClips := func(f *engine.Function, inputs ...engine.Arrays) (engine.Arrays, error) {
		clips, err := in.NextClips()
		if err != nil {
			return nil, err
		}
		defer clips.Free()
		return f.Call(engine.Merge(append(inputs, s.state, clips)...))
	}
	earlier := engine.Arrays{}
	defer earlier.Free()
	for i := range s.micro - 1 {
		out, err := onClips(s.forward)
		if err != nil {
			return nil, err
		}
		for prefix, rows := range out {
			earlier[fmt.Sprint(prefix, i)] = rows
		}
	}
	sums, err := onClips(s.loss, earlier, in.Batch)
	if err != nil {
		return nil, err
	}
	for i := range s.repeats() {
		gradient := engine.Arrays{"gradient": sums[fmt.Sprint(featuresOf, i)]}
		more, err := onClips(s.backward, model.Part(sumOf+"encoder", sums), gradient)
		if err != nil {
			return sums, err
		}
		for name, sum := range more {
			sums[name].Free()
			sums[name] = sum
		}
	}
	return sums, nil
}

// repeats is the number of micro-batches that a step encodes a second time.
func (s *Stepper) repeats() int {
	if s.task.Norm == model.Frozen {
		return 0
	}
	return s.micro - 1
}
