package cate

import (
	"context"
	"time"

	"cate/internal/learn"
	"cate/internal/mirror"
)

// ClassifierOptions say how [Train] makes a classifier. The zero value takes its settings and steps from the data.
// A run that has begun keeps its settings, Init and Time where a later call leaves them out.
type ClassifierOptions struct {
	Options
	// TrainOptions' Configure changes the settings of pretraining, whose Seed is that of the whole run.
	TrainOptions
	Preset     string // settings to start from, as in [PretrainOptions]
	NoPretrain bool   // keep the weights that the encoder starts with, to see what pretraining adds

	// Init is a model to start from, or "none" for random weights alone. A published or imported one stays frozen,
	// beside an encoder that is learnt from scratch. The default is DINOv2-small, which is downloaded once (88 MB), and
	// left out if the hub cannot be reached.
	Init string

	// Time, if not 0, is turned into as many steps as let the call end within it. Steps that Configure sets are then
	// the most that pretraining takes. Without it, the steps follow from the data alone.
	Time time.Duration
}

// TrainedClassifier is the outcome of [Train].
type TrainedClassifier struct {
	// Evaluation is the classifier's score on the held-out videos. Its Model is the file's path.
	Evaluation
	Kept          string      `json:"kept"`                 // the encoder: pretrained, finetuned or untrained
	Reason        string      `json:"reason"`               // why, in words
	PretrainSteps int         `json:"pretrain_steps"`       // 0 with NoPretrain
	FinetuneSteps int         `json:"finetune_steps"`       // 0 if fine-tuning was not tried
	Validation    *Validation `json:"validation,omitempty"` // nil if the labels or the time ruled fine-tuning out
	Report        string      `json:"report"`               // the page's path

	Backbone *BackboneChoice `json:"backbone,omitempty"` // nil if the run had no published weights
}

// BackboneChoice says what became of the published network that [Train] tried beside its own encoder.
type BackboneChoice struct {
	Source string `json:"source"` // its name
	Size   int    `json:"size"`   // of the frames that it was shown, in pixels; 0 if time or memory ruled it out
	Kept   bool   `json:"kept"`   // it is part of the model
	Reason string `json:"reason"` // why or why not, in words
}

// Validation compares an encoder before and after fine-tuning, on labelled training videos that were set aside.
type Validation struct {
	Videos int      `json:"videos"`          // set aside
	Before float64  `json:"before"`          // top-1, in percent
	After  *float64 `json:"after,omitempty"` // nil if fine-tuning was not tried
	Wins   int      `json:"wins"`            // videos that are right only after it
	Losses int      `json:"losses"`          // and only before it
}

// Train makes a classifier from data, in which some videos have labels. It pretrains on all the training videos, keeps
// a fine-tuned encoder if that is clearly better on some that it sets aside, adds published weights if they help, and
// scores the classifier once on the held-out videos. [Open] then takes the folder run, which also has a report.
//
// Called again, it resumes, or gives the same result. If labels have changed, it makes the classifier again, from the
// same pretraining unless that has seen most of what is now held out. When ctx ends, it saves a checkpoint and returns
// an error that is a [context.Canceled].
func Train(ctx context.Context, data *Data, run string, o ClassifierOptions) (*TrainedClassifier, error) {
	if err := data.check(); err != nil {
		return nil, err
	}
	result, err := learn.Run(ctx, data.set, run, learn.Options{
		Train: o.TrainOptions.internal(), Preset: o.Preset, Init: o.Init, NoPretrain: o.NoPretrain, Time: o.Time,
	}, o.Options.internal())
	return mirror.As[*TrainedClassifier](result), err
}
