// Early classification: the linear probe, from the first frame alone.

package evaluate

import (
	"cate/internal/config"
	"cate/internal/work"
)

func init() {
	Register(Task{
		Name: "early", About: "linear, from the first frame alone", Place: 40,
		Cached: probe, Trained: trainLinear, AllSplits: true, FirstFrame: true, Prepare: checkStillFrame,
	})
}

func checkStillFrame(j *Job) error {
	switch motion := j.Model.Settings.Motion; {
	case motion == 1:
		return work.Usagef("early shows the encoder one frame, of which this model's motion of 1 leaves nothing")
	case j.Model.Settings.Architecture == config.TwoStream:
		j.Notef("a frame that stands still has no optical flow, so only this model's stream for appearance is left")
	case j.Model.Settings.Adapts() && j.Model.Settings.Frames > 1:
		j.Notef("a frame that stands still gives an adapter nothing to match, so only its backbone is left")
	case motion > 0:
		j.Notef("with this model's motion of %v, a frame that stands still keeps %.0f%% of its contrast",
			motion, 100*(1-motion))
	}
	return nil
}
