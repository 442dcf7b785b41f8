// Fine-tuning: the encoder and a classifier, trained together.

package evaluate

import (
	"context"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/model"
	"cate/internal/train"
)

const finetuneTask = "finetune"

var finetuning = supervised{task: train.Paced(train.Finetuning), rate: 0.02, batch: 128, decay: 1e-4, tunes: true}

func init() {
	Register(Task{
		Name: finetuneTask, Place: 20,
		About:     "the encoder and a classifier, trained together; the same command again resumes",
		Trained:   finetuning.run,
		AllSplits: true, Saves: true,
	})
}

// Finetune trains on labelled items in the folder dir, as the task does, and scores nothing. Called again, it resumes.
func (e *Evaluator) Finetune(ctx context.Context, items []dataset.Item, dir string, o Options) (*model.File, error) {
	j, err := e.newJob(finetuneTask, o)
	if err != nil {
		return nil, err
	}
	trained, err := finetuning.train(ctx, j, e.learningFrom(items), dir)
	if err != nil {
		return nil, err
	}
	return trained.File, nil
}

// FinetuneSettings are those that Finetune would begin with.
func (e *Evaluator) FinetuneSettings(items []dataset.Item, o Options) (config.Settings, error) {
	j, err := e.newJob(finetuneTask, o)
	if err != nil {
		return config.Settings{}, err
	}
	return finetuning.settings(j, *e.learningFrom(items), o.Train.Request(items, e.Model.Work), j.aspect(nil))
}

func (e *Evaluator) learningFrom(items []dataset.Item) *Trial {
	return &Trial{Set: e.Set, Evaluation: dataset.Evaluation{Train: items}}
}
