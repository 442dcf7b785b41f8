// The parts of a report that rest on features: scores, neighbours and t-SNE.

package report

import (
	"context"
	"errors"

	"cate/internal/dataset"
	"cate/internal/encoder"
	"cate/internal/evaluate"
	"cate/internal/measure"
	"cate/internal/model"
	"cate/internal/page"
	"cate/internal/train"
)

const (
	queriesShown     = 4
	hitsShown        = 5
	thumbnailSeconds = 10 // at most
)

// addVideos scores and pictures each run that has weights.
func (r *reporter) addVideos(ctx context.Context) error {
	if err := r.compareRuns(); err != nil {
		return err
	}
	first := true
	for _, run := range r.runs {
		if run.weights == "" {
			continue
		}
		if err := r.addRunVideos(ctx, run, first); err != nil || r.set == nil {
			return err
		}
		first = false
	}
	return nil
}

// compareRuns has all the runs scored on the same videos.
func (r *reporter) compareRuns() error {
	r.scoring = evaluate.Options{OneSplit: true, MostVideos: r.MaxVideos, KeepSeen: r.KeepSeen}
	for _, run := range r.runs {
		if run.weights == "" || len(r.runs) == 1 {
			continue
		}
		f, err := model.Load(run.weights)
		if err != nil {
			return err
		}
		r.scoring.Compared = append(r.scoring.Compared, f.Facts)
	}
	return nil
}

func (r *reporter) addRunVideos(ctx context.Context, run run, first bool) error {
	if scored, ok := r.Scored[run.dir]; ok {
		r.set = scored.Set
		return r.addEvaluated(ctx, run, scored.Evaluator, first)
	}
	m, err := encoder.Open(ctx, run.weights, r.work)
	if err != nil {
		return err
	}
	defer m.Close()
	if first {
		if err := r.openSet(ctx, m.Origin); err != nil || r.set == nil {
			return err
		}
	}
	return r.addEvaluated(ctx, run, evaluate.New(m, r.set), first)
}

func (r *reporter) addEvaluated(ctx context.Context, run run, e *evaluate.Evaluator, first bool) error {
	m := e.Model
	trial, unscored, err := r.trial(ctx, e)
	if err != nil {
		return err
	}
	labelled := unscored == ""
	if first {
		r.describe(trial, unscored)
		if err := r.chooseClasses(trial, labelled); err != nil {
			return err
		}
	}
	if run.manifest.Task == train.PretrainName {
		if run.Pairs, err = viewPairs(ctx, m, run.manifest.Settings, trial.Train); err != nil {
			return err
		}
	}
	if len(trial.Test) == 0 {
		return nil
	}
	readout := evaluate.Mean
	if labelled {
		if readout, err = r.addScores(ctx, run, e); err != nil {
			return err
		}
	}
	table := e.Table(readout)
	if _, err := table.Add(ctx, trial.Train, trial.Test); err != nil {
		return err
	}
	gallery, test := table.Examples(trial.Train), table.Examples(trial.Test)
	if run.Retrievals, err = r.neighbours(ctx, m, test, gallery); err != nil || !labelled {
		return err
	}
	run.TSNE, err = r.tsne(ctx, test)
	return err
}

// trial gives the videos to picture: those that retrieval scores, or else a few queries and the rest, with the reason
// why nothing can be scored.
func (r *reporter) trial(ctx context.Context, e *evaluate.Evaluator) (t evaluate.Trial, unscored string, err error) {
	unscored = "has no labelled videos to score on"
	if _, err := r.set.Evaluation(); err == nil {
		trials, err := e.Trials(ctx, evaluate.Retrieval, r.scoring)
		if err == nil {
			return trials[0], "", nil
		} else if !errors.Is(err, evaluate.ErrSeen) {
			return t, "", err
		}
		unscored = "has too few videos to score that were not trained on (--keep-seen scores those too)"
	}
	every := max(2, len(r.set.Items)/queriesShown)
	for i, it := range r.set.Items {
		if i%every == 1 {
			t.Test = append(t.Test, it)
		} else {
			t.Train = append(t.Train, it)
		}
	}
	t.Thin(r.MaxVideos)
	return t, unscored, nil
}

// describe says which videos the page is about.
func (r *reporter) describe(t evaluate.Trial, unscored string) {
	name := ownName(r.set.Source())
	if t.Name != "" {
		name += " (" + t.Name + ")"
	}
	if unscored == "" {
		r.notef("The pictures, and results that name no set, are from %s: %d videos of its %s split, "+
			"scored against %d training videos.", name, len(t.Test), t.Split, len(t.Train))
	} else {
		r.remarkf("%s %s, so accuracies and t-SNE are left out.", name, unscored)
	}
	if used := len(t.Train) + len(t.Test); t.Omitted > 0 {
		r.remarkf("To bound the work, %d of %d videos are used, the same share of each class. "+
			"--max-videos raises the limit.", used, used+t.Omitted)
	}
}

// addScores also gives the read-out that they used.
func (r *reporter) addScores(ctx context.Context, run run, e *evaluate.Evaluator) (readout string, err error) {
	linear := r.Scored[run.dir].Linear
	if linear == nil {
		if linear, err = e.Run(ctx, evaluate.Linear, r.scoring); err != nil {
			return "", err
		}
	}
	retrieval, err := e.Run(ctx, evaluate.Retrieval, r.scoring)
	if err != nil {
		return "", err
	}
	for _, note := range linear.Notes {
		r.remarkf("%s: %s.", run.Name, note)
	}
	run.Classes, run.Confusion, run.AveragePrecision = linear.Classes, linear.Confusion, linear.AveragePrecision
	run.addResults("Linear", *linear)
	run.Results = append(run.Results, page.Result{Name: "Recall at 1", Percent: retrieval.Recall["1"]})
	return retrieval.Readout, nil
}

// neighbours looks up a few of the test videos in the gallery.
func (r *reporter) neighbours(
	ctx context.Context, m *encoder.Model, test, gallery encoder.Examples,
) ([]page.Search, error) {
	test, gallery = encoder.Comparable(test, gallery)
	rows := make([]int, min(queriesShown, test.Rows))
	for i := range rows {
		rows[i] = (2*i + 1) * test.Rows / (2 * len(rows))
	}
	found, err := measure.Nearest(ctx, m.Device, test.Select(rows), gallery.Matrix, min(hitsShown, gallery.Rows), nil)
	if err != nil {
		return nil, err
	}
	searches := make([]page.Search, len(rows))
	for i, row := range rows {
		searches[i].Query = r.moment(test.Items[row])
		for _, n := range found[i] {
			hit := page.Hit{Moment: r.moment(gallery.Items[n.Index]), Score: float64(n.Similarity)}
			searches[i].Hits = append(searches[i].Hits, hit)
		}
	}
	return searches, nil
}

// moment gives the start of a video. If that no longer decodes, the page shows a blank.
func (r *reporter) moment(it dataset.Item) page.Moment {
	clip, ok := r.thumbnails[it.Path]
	if !ok {
		clip, _ = page.Thumbnail(it, 0, min(it.Info.Seconds, thumbnailSeconds))
		r.thumbnails[it.Path] = clip
	}
	return page.Moment{File: dataset.Legible(it.Name), Class: r.set.ClassOf(it), Clip: clip}
}
