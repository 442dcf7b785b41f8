// The evaluations on features that are computed once: the linear probe (also few-shot and early), and retrieval.

package cate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"cate/internal/dataset"
	"cate/internal/encoder"
	"cate/internal/loader"
	"cate/internal/measure"
	"cate/internal/model"
)

// probe fits and scores a classifier for each trial, and saves the first.
func (e *evaluator) probe(ctx context.Context, trials []trial) (parts []Evaluation, err error) {
	var lists [][]dataset.Item
	for _, t := range trials {
		lists = append(lists, t.Train, t.Test)
	}
	table, err := e.tabulate(ctx, e.Model, lists...)
	if err != nil {
		return nil, err
	}
	for i, t := range trials {
		train, test, classes := table.examples(t.Train), table.examples(t.Test), t.data.set.Classes
		classifier, err := measure.FitProbe(ctx, e.device, train.Matrix, train.labels, len(classes), e.options.stage("fitting"))
		if err != nil {
			return nil, err
		}
		part := t.result(train.Rows, test.Rows)
		if err := part.score(classifier, test); err != nil {
			return nil, err
		}
		if parts = append(parts, part); i == 0 {
			if err := e.save(e.withClassifier(classifier, classes)); err != nil {
				return nil, err
			}
		}
	}
	return parts, nil
}

// retrieve looks up each video that is scored among the training videos.
func (e *evaluator) retrieve(ctx context.Context, trials []trial) ([]Evaluation, error) {
	t := trials[0]
	table, err := e.tabulate(ctx, e.Model, t.Train, t.Test)
	if err != nil {
		return nil, err
	}
	gallery, queries := table.examples(t.Train), table.examples(t.Test)
	found, err := measure.Retrieve(ctx, e.device, queries.Matrix, queries.labels, gallery.Matrix, gallery.labels, e.options.stage("searching"))
	if err != nil {
		return nil, err
	}
	part := t.result(gallery.Rows, queries.Rows)
	part.Recall = map[string]float64{}
	for rank, recall := range found.Recall {
		part.Recall[fmt.Sprint(rank)] = recall
	}
	return []Evaluation{part}, nil
}

// examples are features with a label for each row.
type examples struct {
	measure.Matrix
	labels []int
}

// featureTable has a row for each video that could be read.
type featureTable struct {
	measure.Matrix
	rows map[string]int // by path
}

// tabulate embeds each video once, however many of the lists it is in.
func (e *evaluator) tabulate(ctx context.Context, m *Model, lists ...[]dataset.Item) (featureTable, error) {
	listed := map[string]bool{}
	items := slices.DeleteFunc(slices.Concat(lists...), func(it dataset.Item) (again bool) {
		again, listed[it.Path] = listed[it.Path], true
		return again
	})
	o := m.windows(loader.Evenly(cmp.Or(e.Windows, loader.DefaultWindows)))
	o.FirstFrame = e.task == "early"
	table := featureTable{measure.EmptyMatrix(len(items), model.Features(m.file.Settings.Encoder)), map[string]int{}}
	failed, err := m.embed(ctx, "embedding", items, o, func(it dataset.Item, v encoder.Video) error {
		table.rows[it.Path] = table.Rows
		table.Append(v.Mean())
		return nil
	})
	e.failed = max(e.failed, failed)
	return table, err
}

// examples gives the items that could be read.
func (t featureTable) examples(items []dataset.Item) examples {
	var rows, labels []int
	for _, it := range items {
		if row, ok := t.rows[it.Path]; ok {
			rows, labels = append(rows, row), append(labels, it.Label)
		}
	}
	return examples{t.Select(rows), labels}
}
