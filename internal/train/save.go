// When the loop saves, and what.

package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"cate/internal/engine"
	"cate/internal/model"
)

const (
	checkpointPeriod = 5 * time.Minute // unless a number of steps is given
	checkpointsKept  = 3               // unless a number is given
)

// isDue reports whether to save now.
func (l *loop) isDue() bool {
	switch every := l.Options.CheckpointEvery; {
	case l.skipped > 0: // weights whose last step was not finite must not push out good checkpoints
		return false
	case every > 0:
		return l.step%every == 0
	}
	return time.Since(l.savedAt) > checkpointPeriod
}

func (l *loop) snapshot() (*model.File, error) {
	state, err := l.stepper.State()
	f := &model.File{Settings: l.Settings, Weights: state, Facts: l.Facts}
	f.Step = l.step
	return f, err
}

func (l *loop) save() error {
	if !l.folder.Writes || l.step == l.saved {
		return nil
	}
	l.saved, l.savedAt = l.step, time.Now() // a save that fails is not tried again on the way out
	f, err := l.snapshot()
	if err != nil {
		return err
	}
	if err := l.log.Sync(); err != nil {
		return err
	}
	return l.folder.SaveCheckpoint(f, cmp.Or(l.Options.Keep, checkpointsKept))
}

// finish saves the model, without what only training needs.
func (l *loop) finish() (*model.File, error) {
	f, err := l.snapshot()
	if err != nil {
		return nil, err
	}
	all := f.Weights
	f.Weights = engine.Merge(model.Part("encoder", all), model.Part("head", all), model.Part("classifier", all))
	if l.DoubleClip {
		f.Settings.Frames *= 2
	}
	if err = l.log.Sync(); err == nil {
		err = l.folder.SaveModel(f)
	}
	return f, engine.Together(l.Device.World, err)
}

// saveBefore keeps the steps that were taken before the error that ends the run.
func (l *loop) saveBefore(cause error) error {
	if l.step == 0 || errors.Is(cause, ErrNotFinite) {
		return cause
	}
	if err := l.save(); err != nil { // the cause is not wrapped, since this is no longer a clean interruption
		return fmt.Errorf("%s; and the steps since the last checkpoint are lost: %w", cause.Error(), err)
	}
	if errors.Is(cause, context.Canceled) {
		return interrupted{cause, l.step, l.Settings.Steps}
	}
	return cause
}

// interrupted is the error of a run that was asked to stop, and has saved its progress.
type interrupted struct {
	cause       error
	step, steps int
}

func (e interrupted) Error() string {
	return fmt.Sprintf("interrupted, and saved at step %d of %d: the same command resumes", e.step, e.steps)
}

func (e interrupted) Unwrap() error { return e.cause }
