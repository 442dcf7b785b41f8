// What a job needs of memory, estimated before any is taken.

package train

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"cate/internal/engine"
	"cate/internal/model"
)

func (job *Job) outOfMemory() error {
	advice := "use a smaller --micro-batch, --batch or model, or more devices"
	if job.microBatch() == 1 {
		advice = "use a smaller --batch, --frames, --size or model"
	}
	return fmt.Errorf("%w with %d videos at once in %s: %s",
		engine.ErrOutOfMemory, job.microBatch(), engine.GiB(job.Device.Memory), advice)
}

// offer is the memory that a process has for activations, if it has its device to itself.
type offer struct {
	Device string
	Bytes  int64
}

// videosThatFit is the micro-batch that every process has room for, allowing for those that share a device.
func (job *Job) videosThatFit() (int, error) {
	mine := job.offer()
	offers, err := engine.Gather(job.Device.World, mine)
	if err != nil {
		return 0, err
	}
	cost, err := model.CostOf(job.Settings)
	if err != nil {
		return 0, err
	}
	least, sharing := mine.Bytes, map[string]int64{}
	for _, theirs := range offers {
		sharing[theirs.Device]++
		least = min(least, theirs.Bytes/sharing[theirs.Device])
	}
	perClip := cost.TrainingBytes(job.Device.DType)
	if job.Task.Targets != nil { // a second pass keeps nothing for a gradient, but has buffers of its own
		perClip += perClip / 4
	}
	return int(max(least, 0) / perClip / int64(job.Task.Views)), nil
}

// cpuOverhead is the measured memory of the weights' copies on a CPU, with those that wait for Go's collector, over
// that of the copies which are in use.
const cpuOverhead = 16.0 / 5

func (job *Job) offer() offer {
	d, s := job.Device, job.Settings
	spec, _ := job.Task.Spec(s, job.Pipeline) // NewStepper reports a fault, on every process
	var state int64
	for name, w := range spec {
		copies := 2*(1+len(job.Task.optimiser(name).Slots)) + 1 // a weight and its slots, old and new; its gradient
		if partOf(name) == Kept || model.IsBackbone(name) {
			copies = 2
		}
		state += int64(4 * copies * w.Size())
	}
	host, _ := os.Hostname()
	if d.GPU {
		return offer{host + d.Name, d.Memory*7/10 - state}
	}
	return offer{host, d.Spare() - job.loadedBytes(job.viewBytes()) - int64(cpuOverhead*float64(state))}
}

// checkWholeBatch refuses what no micro-batch is small enough for: the loss, which sees every clip at once, and what
// the host holds. A GPU reports its own shortage.
func (job *Job) checkWholeBatch() error {
	d, s := job.Device, job.Settings
	spec, err := job.Task.Spec(s, job.Pipeline)
	if err != nil {
		return err
	}
	tau := 4 * job.Pipeline.Width() * (1 + job.Task.anchors())
	held := job.loadedBytes(job.viewBytes()+tau) + 4*int64(spec.Parameters())
	what := fmt.Sprintf("the weights and two batches of %d videos", s.Batch)
	err = engine.CheckMemory(what, held, engine.HostMemory()*3/4)
	if err == nil && !d.GPU {
		needed, untraced := job.Task.lossBytes(s, job.Pipeline)
		what = fmt.Sprintf("the loss over a batch of %d videos", s.Batch)
		err = cmp.Or(untraced, engine.CheckMemory(what, needed, d.Spare()))
	}
	if errors.Is(err, engine.ErrOutOfMemory) {
		return fmt.Errorf("%w: use a smaller --batch or model", err)
	}
	return err
}

// viewBytes is what the loader holds of a clip: its pixels, or for an adapter its patches.
func (job *Job) viewBytes() int {
	if job.patches != nil {
		return job.patches.ViewBytes()
	}
	return job.Settings.ClipBytes()
}

// loadedBytes is this process's share of the loader's two batches, at so many bytes for each clip.
func (job *Job) loadedBytes(each int) int64 {
	return int64(2 * job.Task.Views * job.Settings.Batch * each / job.Device.World.Size())
}
