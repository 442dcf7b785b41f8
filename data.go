package cate

import (
	"context"

	"cate/internal/dataset"
	"cate/internal/mirror"
	"cate/internal/prepare"
	"cate/internal/work"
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
type Data struct{ set *dataset.Set }

// OpenData reads a video, a folder, a list or a public set (docs/data.md). Unusable files are left out, and
// named through Notify and in [Data.Summary].
func OpenData(ctx context.Context, path string, d DataOptions, o Options) (*Data, error) {
	set, err := dataset.Load(ctx, path, mirror.As[dataset.LoadOptions](d), o.internal())
	if err != nil {
		return nil, err
	}
	return &Data{set}, nil
}

func (d *Data) check() error {
	if d == nil || d.set == nil {
		return work.Usagef("there is no data: OpenData gives it")
	}
	return nil
}

// Summary describes a set.
type Summary struct {
	Layout     string         `json:"layout"`          // "folder", "list", or the name of a public set
	Videos     int            `json:"videos"`          // that can be used
	Classes    int            `json:"classes"`         // distinct labels
	Unlabelled int            `json:"unlabelled"`      // videos
	Frames     int            `json:"frames"`          // in all the videos
	Seconds    float64        `json:"seconds"`         // of all the videos
	Splits     map[string]int `json:"splits"`          // the videos in each
	Notes      []string       `json:"notes,omitempty"` // choices made on the caller's behalf, such as a holdout
	Problems   []Problem      `json:"problems"`        // with files, usable or not
	Files      []File         `json:"files,omitempty"` // in the set's order
}

// File describes a usable video.
type File struct {
	Path   string  `json:"path"`            // opens from the working directory
	Label  string  `json:"label,omitempty"` // empty if it has none
	Split  string  `json:"split"`           // train, val, test or base
	Group  string  `json:"group,omitempty"` // its group, or a name that it shares with the other clips of its recording
	Frames int     `json:"frames"`          // 1 for an image
	Width  int     `json:"width"`           // as displayed
	Height int     `json:"height"`          // as displayed
	FPS    float64 `json:"fps"`             // 0 if the frames have no times
}

// Problem is what is wrong with one file.
type Problem struct {
	Path    string `json:"path"`    // of the file
	Reason  string `json:"reason"`  // in a few words
	Skipped bool   `json:"skipped"` // false if the file is used all the same
}

// Summary counts the set, and lists its files and their problems.
func (d *Data) Summary() Summary {
	if d.check() != nil {
		return Summary{}
	}
	return mirror.As[Summary](d.set.Summary())
}

// Prepared counts the videos that [Data.Prepare] dealt with.
type Prepared struct {
	Written int `json:"written"` // by this call
	Reused  int `json:"reused"`  // from an earlier, unfinished call
	Skipped int `json:"skipped"` // that could not be read
}

// Prepare re-encodes the set into dir for fast random access, with the same labels and splits. If shortSide is not
// 0, larger videos are scaled down to it.
func (d *Data) Prepare(ctx context.Context, dir string, shortSide int, o Options) (Prepared, error) {
	if err := d.check(); err != nil {
		return Prepared{}, err
	}
	counts, err := prepare.Set(ctx, d.set, dir, shortSide, o.internal())
	return Prepared(counts), err
}
