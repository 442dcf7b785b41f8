// The parts of a report that rest on features. Each run embeds the same videos, once.

package cate

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/encoder"
	"cate/internal/measure"
	"cate/internal/model"
	"cate/internal/page"
)

const (
	reportVideos  = 10000 // from each split, by default
	reportClasses = 5     // in t-SNE, by default
	reportQueries = 4
	reportHits    = 5
	reportSeconds = 10 // of a thumbnail, at most
)

// sample is the videos that a report looks at.
type sample struct {
	set         *dataset.Set
	train, test []dataset.Item // with no labels, test is only a few queries
	labelled    bool
	shown       []int // the classes in t-SNE
	thumbnails  map[string]page.Clip
}

// addVideos scores each run that has weights.
func (r *reporter) addVideos(ctx context.Context) error {
	var s *sample
	for _, run := range r.runs {
		if run.weights == "" {
			continue
		}
		m, err := Open(run.weights, r.Options)
		if err != nil {
			return err
		}
		if s == nil {
			s, err = r.sample(ctx, m)
		}
		if s != nil && err == nil {
			err = r.addRunVideos(ctx, run, m, s)
		}
		if m.Close(); s == nil || err != nil {
			return err
		}
	}
	return nil
}

// sample is nil if the first run's own data has gone. Data that was asked for must open.
func (r *reporter) sample(ctx context.Context, first *Model) (*sample, error) {
	variant, origin := r.DataOptions, first.file.Origin
	if r.Data == "" && origin.Split > 1 {
		variant.Split = cmp.Or(variant.Split, origin.Split)
	}
	if r.Data == "" && origin.Layout == "something-else" { // which a folder that is also v2 must be asked for
		variant.Shots = cmp.Or(variant.Shots, 5)
	}
	path := r.Data
	if path == "" {
		path = r.findData(ctx, variant, origin.All)
	}
	data, err := OpenData(ctx, path, variant, r.Options)
	if err != nil && ctx.Err() == nil && r.Data == "" && r.DataOptions == (DataOptions{}) {
		r.notify("%v", err)
		r.remark("The videos that %s was trained on are gone or cannot be read, so the parts that need them are left out. "+
			"--data names a set to use.", r.runs[0].Name)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	path, _ = filepath.Abs(path) // so that "." has a name
	s, name := &sample{set: data.set, thumbnails: map[string]page.Clip{}}, filepath.Base(path)
	e, err := data.set.Evaluation()
	if s.labelled = err == nil; !s.labelled {
		items := data.set.Items
		for i, it := range items {
			if i%max(2, len(items)/reportQueries) == 1 {
				e.Test = append(e.Test, it)
			} else {
				e.Train = append(e.Train, it)
			}
		}
		r.remark("%s has no labelled videos to score on, so accuracies and t-SNE are left out.", name)
	}
	limit := cmp.Or(r.MaxVideos, reportVideos)
	s.train, s.test = thin(e.Train, limit), thin(e.Test, limit)
	if s.labelled {
		r.page.Notes = append(r.page.Notes, fmt.Sprintf("The pictures, and results that name no set, are from %s: "+
			"%d videos of its %s split, scored against %d training videos.", name, len(s.test), e.Split, len(s.train)))
	}
	if used, all := len(s.train)+len(s.test), len(e.Train)+len(e.Test); used < all {
		r.remark("To bound the work, %d of %d videos are used, the same share of each class. --max-videos raises the limit.", used, all)
	}
	return s, s.chooseClasses(r.Classes)
}

// findData gives the first run's set. If that has moved, it looks beside the run and in the working directory, for
// a set of the same name with the very videos that the run was trained on.
func (r *reporter) findData(ctx context.Context, variant DataOptions, all bool) string {
	run := r.runs[0]
	if _, err := os.Stat(run.manifest.Data); err == nil {
		return disk.Nearby(run.manifest.Data)
	}
	for _, tail := range tails(run.manifest.Data) {
		for _, path := range []string{filepath.Join(run.dir, "..", tail), tail} {
			data, err := OpenData(ctx, path, variant, Options{Progress: r.Progress})
			if err != nil {
				continue
			}
			e, _ := data.set.Evaluation()
			if videos := run.manifest.Videos; videos == dataset.Fingerprint(data.set.Pretraining(all)) || videos == dataset.Fingerprint(e.Train) {
				r.notify("the videos of %s have moved to %s", run.Name, path)
				return path
			}
		}
	}
	return run.manifest.Data
}

// thin keeps at most limit items: the same share of each class, spread evenly through it.
func thin(items []dataset.Item, limit int) []dataset.Item {
	if len(items) <= limit {
		return items
	}
	byClass := slices.SortedStableFunc(slices.Values(items), func(a, b dataset.Item) int { return a.Label - b.Label })
	kept := make([]dataset.Item, limit)
	for i := range kept {
		kept[i] = byClass[(2*i+1)*len(items)/(2*limit)]
	}
	return kept
}

// chooseClasses finds the named classes. Names may hold commas, so each text is cut only where that gives classes.
func (s *sample) chooseClasses(names []string) error {
	counts := make([]int, len(s.set.Classes))
	for _, it := range s.test {
		if s.labelled {
			counts[it.Label]++
		}
	}
	if len(names) == 0 {
		for class := range counts {
			s.shown = append(s.shown, class)
		}
		slices.SortStableFunc(s.shown, func(a, b int) int { return counts[b] - counts[a] })
		s.shown = s.shown[:min(len(s.shown), reportClasses)]
	}
	for _, text := range names {
		for parts := strings.Split(text, ","); len(parts) > 0; {
			class, n := -1, len(parts)+1
			for class < 0 && n > 1 {
				n--
				class = slices.Index(s.set.Classes, strings.TrimSpace(strings.Join(parts[:n], ",")))
			}
			if class < 0 || counts[class] == 0 {
				return Usage(fmt.Errorf("%s has no class %q among the videos that are scored", s.set.Source(), strings.Join(parts[:n], ",")))
			}
			s.shown, parts = append(s.shown, class), parts[n:]
		}
	}
	return nil
}

// described is the videos that could be read, each with its row of examples.
type described struct {
	examples
	items []dataset.Item
}

func (m *Model) describe(ctx context.Context, stage string, items []dataset.Item) (d described, err error) {
	d.Matrix = measure.EmptyMatrix(len(items), model.Features(m.file.Settings.Encoder))
	_, err = m.embed(ctx, stage, items, m.windows(nil), func(it dataset.Item, v encoder.Video) error {
		d.items, d.labels = append(d.items, it), append(d.labels, it.Label)
		d.Append(v.Mean())
		return nil
	})
	return d, err
}

func (r *reporter) addRunVideos(ctx context.Context, run reportedRun, m *Model, s *sample) (err error) {
	if run.manifest.Task == "pretrain" {
		if run.Pairs, err = m.viewPairs(ctx, s.train); err != nil {
			return err
		}
	}
	if len(s.test) == 0 {
		return nil
	}
	gallery, err := m.describe(ctx, "embedding training videos for "+run.Name, s.train)
	if err != nil {
		return err
	}
	test, err := m.describe(ctx, "embedding scored videos for "+run.Name, s.test)
	if err != nil {
		return err
	}
	found, err := measure.Retrieve(ctx, m.device, test.Matrix, test.labels, gallery.Matrix, gallery.labels, nil)
	if err != nil {
		return err
	}
	queries := min(reportQueries, len(test.items))
	for i := range queries {
		query := (2*i + 1) * len(test.items) / (2 * queries)
		search := page.Search{Query: s.moment(test.items[query])}
		for _, n := range found.Neighbours[query][:min(reportHits, len(gallery.items))] {
			search.Hits = append(search.Hits, page.Hit{Moment: s.moment(gallery.items[n.Index]), Score: float64(n.Similarity)})
		}
		run.Retrievals = append(run.Retrievals, search)
	}
	if !s.labelled {
		return nil
	}
	seen := evaluator{Model: m}
	seen.noteSeen(s.set)
	for _, note := range seen.notes {
		r.remark("%s: %s.", run.Name, note)
	}
	if err := run.addProbe(ctx, m, s.set.Classes, gallery, test); err != nil {
		return err
	}
	run.Results = append(run.Results, page.Result{Name: "Recall at 1", Percent: found.Recall[1]})
	return run.addTSNE(ctx, s, test)
}

// moment gives the start of a video. If that no longer decodes, the page shows a blank.
func (s *sample) moment(it dataset.Item) page.Moment {
	clip, ok := s.thumbnails[it.Path]
	if !ok {
		clip, _ = thumbnail(it, 0, min(it.Info.Seconds, reportSeconds))
		s.thumbnails[it.Path] = clip
	}
	return page.Moment{File: it.Name, Class: s.set.ClassOf(it), Clip: clip}
}

func (run reportedRun) addProbe(ctx context.Context, m *Model, classes []string, train, test described) error {
	probe, err := measure.FitProbe(ctx, m.device, train.Matrix, train.labels, len(classes), m.options.stage("fitting"))
	if err != nil {
		return err
	}
	e := Evaluation{Classes: classes}
	if err := e.score(probe, test.examples); err != nil {
		return err
	}
	run.Classes, run.Confusion, run.AveragePrecision = classes, e.Confusion, e.AveragePrecision
	run.addResults("Linear", e)
	return nil
}

func (run reportedRun) addTSNE(ctx context.Context, s *sample, test described) error {
	rows := measure.DrawShots(test.labels, max(1, measure.MaxTSNEPoints/2/len(s.shown)), 0)
	rows = slices.DeleteFunc(rows, func(i int) bool { return !slices.Contains(s.shown, test.labels[i]) })
	if len(rows) < 2 {
		return nil
	}
	places, err := measure.TSNE(ctx, test.Select(rows), 0)
	for i, p := range places {
		run.TSNE = append(run.TSNE, page.Dot{X: p[0], Y: p[1], Class: s.set.Classes[test.labels[rows[i]]]})
	}
	return err
}
