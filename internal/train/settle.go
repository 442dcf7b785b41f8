// What the settings leave open, and the data and the device decide.

package train

import (
	"cmp"
	"fmt"

	"cate/internal/config"
	"cate/internal/work"
)

// Settle decides a batch no larger than the set, the steps and the norm group. A run that has begun keeps what it
// was given then. Every process must call it.
func (job *Job) Settle(begun *config.Settings) error {
	if err := job.settleBatch(begun); err != nil {
		return err
	}
	s := &job.Settings
	if s.Steps == 0 {
		s.Steps = s.Epochs * job.stepsPerEpoch()
	}
	room, err := job.videosThatFit()
	if err != nil {
		return err
	}
	if s.Steps > config.MostSteps { // or the run could not read its own settings
		return work.Usagef("%d epochs are %d steps, and the limit is %d", s.Epochs, s.Steps, config.MostSteps)
	}
	if begun != nil {
		if err := job.keepNormGroup(*begun); err != nil {
			return err
		}
	}
	if err := job.settleNormGroup(room); err != nil {
		return err
	}
	job.Task, err = job.NewTask(*s, job.Pipeline, job.Classes) // again, since the batch may have shrunk
	if err != nil {
		return err
	}
	return job.checkWholeBatch()
}

func (job *Job) stepsPerEpoch() int { return len(job.Instances) / job.Settings.Batch }

// microBatch is the number of videos on this device at once.
func (job *Job) microBatch() int { return job.Settings.NormGroup / job.Device.World.Size() }

func (job *Job) settleBatch(begun *config.Settings) error {
	s, n, ranks := &job.Settings, len(job.Instances), job.Device.World.Size()
	if least := max(min(job.Task.Views, 2), ranks); n < least {
		return fmt.Errorf("training needs at least %d videos, or stretches of ten seconds, to tell apart, "+
			"and has only %d", least, n)
	}
	if s.Batch <= n {
		return nil
	}
	s.NormGroup = min(s.NormGroup, n/ranks*ranks)
	s.Batch = n - n%cmp.Or(s.NormGroup, ranks)
	if begun != nil && n-begun.Batch < begun.NormGroup {
		s.Batch = begun.Batch // which was cut to fit, perhaps for another number of processes
	}
	job.Work.Sayf("there are only %d videos to train on, so the batch is %d", n, s.Batch)
	return nil
}

func (job *Job) keepNormGroup(begun config.Settings) error {
	switch s := &job.Settings; {
	case s.NormGroup == 0:
		s.NormGroup = begun.NormGroup
	case s.NormGroup > begun.NormGroup:
		s.NormGroup = begun.NormGroup
		job.Work.Sayf("keeping the run's norm-group of %d videos, since another would change its result", s.NormGroup)
	case s.NormGroup < begun.NormGroup && s.Batch == begun.Batch:
		return fmt.Errorf("the run was started with a norm-group of %d videos, and a smaller one (%d) would change "+
			"its result: keep --micro-batch times processes at %[1]d, or choose a new folder, with --init and a "+
			"checkpoint", begun.NormGroup, s.NormGroup)
	}
	return nil
}

// settleNormGroup takes the largest that divides the batch and has room, unless one is set.
func (job *Job) settleNormGroup(room int) error {
	s, ranks := &job.Settings, job.Device.World.Size()
	for micro := min(max(room, 1), s.Batch/ranks); s.NormGroup == 0 && micro > 0; micro-- {
		if s.Batch%(micro*ranks) == 0 {
			s.NormGroup = micro * ranks
		}
	}
	if s.NormGroup == 0 || s.NormGroup%ranks != 0 {
		return fmt.Errorf("a batch of %d videos with norm-group %d cannot be shared equally among %d processes",
			s.Batch, cmp.Or(s.NormGroup, s.Batch), ranks)
	}
	if !job.Device.GPU && job.microBatch() > 2*room { // a GPU reports this itself, but Linux would kill us
		return job.outOfMemory()
	}
	return nil
}
