// Sets of videos.

package cate

import (
	"context"
	"errors"
	"slices"

	"cate/internal/dataset"
	"cate/internal/prepare"
)

// DataOptions choose among the variants of a public set. Zero values pick the first.
type DataOptions struct {
	Split  int    // an official split, from 1
	Target string // one of the set's labels, such as CLEVR's count or distance
	Shots  int    // Something-Else's 5 or 10
	Verify bool   // decode every frame, to find damage that reading the headers does not
	Whole  bool   // every video will be used, whatever its split, so a holdout is not announced
}

// Data is a set of videos with any labels and splits, whose files have been checked.
type Data struct {
	set     *dataset.Set
	options DataOptions
}

// OpenData reads a video, a folder, a list or a public set (docs/data.md). Unusable files are left out, and
// named through Notify and in [Data.Summary].
func OpenData(ctx context.Context, path string, d DataOptions, o Options) (*Data, error) {
	set, err := dataset.Open(path, dataset.Options{Split: d.Split, Target: d.Target, Shots: d.Shots})
	if _, wrong := errors.AsType[dataset.OptionError](err); wrong {
		return nil, Usage(err)
	} else if err != nil {
		return nil, err
	}
	if err := set.Scan(ctx, dataset.ScanOptions{Verify: d.Verify, Progress: o.stage("scanning")}); err != nil {
		return nil, err
	}
	data := &Data{set, d}
	for _, note := range data.notes() {
		o.notify("%s", note)
	}
	const shown = 20
	for _, p := range set.Problems[:min(shown, len(set.Problems))] {
		o.report(p)
	}
	if more := len(set.Problems) - shown; more > 0 {
		o.notify("and %d more files with problems: `cate inspect` names them all", more)
	}
	return data, nil
}

func (d *Data) notes() []string {
	if holdout := d.set.HoldoutNote(); holdout != "" && !d.options.Whole {
		return slices.Concat(d.set.Notes, []string{holdout})
	}
	return d.set.Notes
}

func (d *Data) check() error {
	if d == nil || d.set == nil {
		return Usage(errors.New("there is no data: OpenData gives it"))
	}
	return nil
}

// checkUsable is check for work that needs at least one video.
func (d *Data) checkUsable() error {
	err := d.check()
	if err == nil && len(d.set.Items) == 0 {
		return errNoneRead
	}
	return err
}

// Summary describes a set.
type Summary struct {
	Layout     string         `json:"layout"`
	Videos     int            `json:"videos"` // that can be used
	Classes    int            `json:"classes"`
	Unlabelled int            `json:"unlabelled"`
	Frames     int            `json:"frames"`
	Seconds    float64        `json:"seconds"`
	Splits     map[string]int `json:"splits"`
	Notes      []string       `json:"notes,omitempty"` // choices made on the caller's behalf, such as a holdout
	Problems   []Problem      `json:"problems"`
	Files      []File         `json:"files,omitempty"`
}

// File describes a usable video. Its size is as displayed.
type File struct {
	Path   string  `json:"path"`
	Label  string  `json:"label,omitempty"`
	Split  string  `json:"split"`
	Frames int     `json:"frames"`
	Width  int     `json:"width"`
	Height int     `json:"height"`
	FPS    float64 `json:"fps"`
}

// Summary counts the set, and lists its files and their problems.
func (d *Data) Summary() Summary {
	if d.check() != nil {
		return Summary{}
	}
	s := Summary{
		Layout: d.set.Layout, Videos: len(d.set.Items), Classes: len(d.set.Classes),
		Splits: map[string]int{}, Notes: d.notes(), Problems: append([]Problem{}, d.set.Problems...),
	}
	for _, it := range d.set.Items {
		s.Frames, s.Seconds = s.Frames+it.Info.Frames, s.Seconds+it.Info.Seconds
		s.Splits[string(it.Split)]++
		if it.Label == dataset.NoLabel {
			s.Unlabelled++
		}
		s.Files = append(s.Files, File{it.Path, d.set.ClassOf(it), string(it.Split), it.Info.Frames, it.Info.Width, it.Info.Height, it.Info.FPS})
	}
	return s
}

// skipped counts the files that were left out.
func (d *Data) skipped() (n int) {
	for _, p := range d.set.Problems {
		if p.Skipped {
			n++
		}
	}
	return n
}

// Prepared is the outcome of [Data.Prepare].
type Prepared struct {
	Written int `json:"written"`
	Reused  int `json:"reused"` // from an earlier, unfinished call
	Skipped int `json:"skipped"`
}

// Prepare re-encodes the set into dir for fast random access, with the same labels and splits. If shortSide is not
// 0, larger videos are scaled down to it.
func (d *Data) Prepare(ctx context.Context, dir string, shortSide int, o Options) (Prepared, error) {
	if err := d.checkUsable(); err != nil {
		return Prepared{}, err
	}
	r, err := prepare.Run(ctx, d.set, dir, prepare.Options{ShortSide: shortSide, Progress: o.stage("preparing")})
	for _, p := range r.Problems {
		o.report(p)
	}
	return Prepared{r.Written, r.Reused, d.skipped() + len(r.Problems)}, err
}
