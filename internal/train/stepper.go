// One optimiser step: the order in which its graphs run, and the state that they change.

package train

import (
	"errors"
	"fmt"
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
	micro    int           // micro-batches in a step
	state    engine.Arrays // weights and velocities

	forward, loss, backward, update *engine.Function
}

// NewStepper starts from whatever of from fits the task, and draws the rest. The settings' NormGroup must be set.
func NewStepper(d *engine.Device, t Task, settings config.Settings, p *augment.Pipeline, from tensor.Named) (*Stepper, error) {
	s := &Stepper{device: d, task: t, settings: settings, pipeline: p, micro: settings.Batch / settings.NormGroup}
	var err error
	if s.spec, err = t.Spec(settings, p); err != nil {
		return nil, err
	}
	if s.state, err = d.UploadAll(s.initialState(from)); err != nil {
		return nil, err
	}
	s.forward, s.loss = d.Jit("encoding", s.forwardGraph), d.Jit("the training step", s.lossGraph)
	s.backward, s.update = d.Jit("the encoder's gradient", s.backwardGraph), d.Jit("the update", s.updateGraph)
	return s, nil
}

func (s *Stepper) initialState(from tensor.Named) tensor.Named {
	state, fresh := tensor.Named{}, model.Spec{}
	for name, w := range s.spec {
		velocity, resumed := from[velocityOf+name]
		if t, ok := from[name]; ok && slices.Equal(t.Dims, w.Dims) {
			state[name] = t
		} else {
			fresh[name], resumed = w, false
		}
		if !s.learns(name) || model.IsStatistic(name) {
			continue
		}
		if !resumed {
			velocity = tensor.Tensor{Dims: w.Dims, Data: make([]float32, w.Size())}
		}
		state[velocityOf+name] = velocity
	}
	return engine.Merge(state, fresh.Init(s.settings.Seed))
}

// State copies the weights and the optimiser's state to the host.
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
	rateArray, err := s.device.Upload([]float32{float32(rate)})
	if err != nil {
		return nil, err
	}
	defer rateArray.Free()
	next, err := s.update.Call(engine.Merge(s.state, sums, engine.Arrays{"rate": rateArray}))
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
		if metrics[name] = float64(t.Data[0]); math.IsNaN(metrics[name]) || math.IsInf(metrics[name], 0) {
			return nil, ErrNotFinite
		}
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
	features := engine.Arrays{}
	defer features.Free()
	for i := range s.micro - 1 {
		out, err := onClips(s.forward)
		if err != nil {
			return nil, err
		}
		features[fmt.Sprint(featuresOf, i)] = out["features"]
	}
	sums, err := onClips(s.loss, features, in.Batch)
	for i := 0; i < s.repeats() && err == nil; i++ {
		var more engine.Arrays
		more, err = onClips(s.backward, model.Part(sumOf+"encoder", sums), engine.Arrays{"gradient": sums[fmt.Sprint(featuresOf, i)]})
		for name, sum := range more {
			sums[name].Free()
			sums[name] = sum
		}
	}
	return sums, err
}

// repeats is the number of micro-batches that a step encodes a second time.
func (s *Stepper) repeats() int {
	if s.task.Norm == model.Frozen {
		return 0
	}
	return s.micro - 1
}
