// What a preset leaves open, and the data and the device decide.

package train

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"

	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/model"
)

// Settle decides what the job's settings leave open: a batch no larger than the set, the steps and the norm group.
// A run that has begun keeps what it was given then.
func (job *Job) Settle(begun *config.Settings) error {
	s, n, ranks := &job.Settings, len(job.Instances), job.Device.World.Size()
	if least := max(min(job.Task.Views, 2), ranks); n < least {
		return fmt.Errorf("training needs at least %d videos, or stretches of ten seconds, to tell apart, and has only %d", least, n)
	}
	if s.Batch > n {
		s.NormGroup = min(s.NormGroup, n/ranks*ranks)
		if s.Batch = n - n%cmp.Or(s.NormGroup, ranks); begun != nil && n-begun.Batch < begun.NormGroup {
			s.Batch = begun.Batch // which was cut to fit, perhaps for another number of processes
		}
		job.Notify(fmt.Sprintf("there are only %d videos to train on, so the batch is %d", n, s.Batch))
	}
	if s.Steps == 0 {
		s.Steps = s.Epochs * (n / s.Batch)
	}
	room, err := job.videosThatFit()
	if err != nil {
		return err
	}
	switch {
	case begun == nil:
	case s.NormGroup == 0:
		s.NormGroup = begun.NormGroup
	case s.NormGroup > begun.NormGroup:
		s.NormGroup = begun.NormGroup
		job.Notify(fmt.Sprintf("keeping the run's norm-group of %d videos, since another would change its result", s.NormGroup))
	case s.NormGroup < begun.NormGroup && s.Batch == begun.Batch:
		return fmt.Errorf("the run was started with a norm-group of %d videos, and a smaller one (%d) would change its result: "+
			"keep --micro-batch times processes at %[1]d, or choose a new folder, with --init and a checkpoint", begun.NormGroup, s.NormGroup)
	}
	for micro := min(max(room, 1), s.Batch/ranks); s.NormGroup == 0 && micro > 0; micro-- {
		if s.Batch%(micro*ranks) == 0 {
			s.NormGroup = micro * ranks
		}
	}
	if s.NormGroup == 0 || s.NormGroup%ranks != 0 {
		return fmt.Errorf("a batch of %d videos with norm-group %d cannot be shared equally among %d processes", s.Batch, cmp.Or(s.NormGroup, s.Batch), ranks)
	}
	if micro := s.NormGroup / ranks; !job.Device.GPU && micro > 2*room { // a GPU reports this itself, but Linux would kill us
		return outOfMemory(micro)
	}
	return nil
}

func outOfMemory(micro int) error {
	return fmt.Errorf("%w with %d videos at once: use a smaller --micro-batch, --batch or model, or more devices", engine.ErrOutOfMemory, micro)
}

// videosThatFit is the micro-batch that every process has room for, allowing for those that share a device.
func (job *Job) videosThatFit() (int, error) {
	type offer struct {
		Device string
		Bytes  int64
	}
	d, s := job.Device, job.Settings
	host, _ := os.Hostname()
	mine := offer{host + d.Name, d.Memory * 7 / 10}
	if !d.GPU { // the loader's two batches and its cache are in the same memory
		mine = offer{host, d.Memory/2 - int64(2*job.Task.Views*s.Batch*s.Frames*s.Size*s.Size*3/d.World.Size())}
	}
	spec, _ := job.Task.Spec(s, job.Pipeline) // NewStepper reports a fault, on every process
	copies := int64(5)                        // a weight, its velocity, its gradient, and the next of the first two
	if !d.GPU {
		copies = 16 // as measured, with what waits for Go's collector
	}
	for _, w := range spec {
		mine.Bytes -= copies * 4 * int64(w.Size())
	}
	text, _ := json.Marshal(mine)
	texts, err := d.World.Exchange(text)
	least, sharing := mine.Bytes, map[string]int64{}
	for _, text := range texts {
		var theirs offer
		err = cmp.Or(err, json.Unmarshal(text, &theirs))
		sharing[theirs.Device]++
		least = min(least, theirs.Bytes/sharing[theirs.Device])
	}
	return int(max(least, 0) / model.TrainingBytes(s, d.Ops) / int64(job.Task.Views)), err
}
