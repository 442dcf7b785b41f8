// A set in figures, as `cate inspect` prints it.

package dataset

import "cmp"

// Summary describes a set.
type Summary struct {
	Layout     string         `json:"layout"`
	Videos     int            `json:"videos"` // that can be used
	Classes    int            `json:"classes"`
	Unlabelled int            `json:"unlabelled"`
	Frames     int            `json:"frames"`
	Seconds    float64        `json:"seconds"`
	Splits     map[string]int `json:"splits"`
	Notes      []string       `json:"notes,omitempty"`
	Problems   []Problem      `json:"problems"`
	Files      []File         `json:"files,omitempty"`
}

// File describes a usable video. Its size is as displayed.
type File struct {
	Path   string  `json:"path"`
	Label  string  `json:"label,omitempty"`
	Split  string  `json:"split"`
	Group  string  `json:"group,omitempty"`
	Frames int     `json:"frames"`
	Width  int     `json:"width"`
	Height int     `json:"height"`
	FPS    float64 `json:"fps"`
}

// Summary counts a scanned set, and lists its files and their problems.
func (s *Set) Summary() Summary {
	sum := Summary{
		Layout: s.Layout, Videos: len(s.Items), Classes: len(s.Classes),
		Splits: map[string]int{}, Notes: s.Notes, Problems: append([]Problem{}, s.Problems...),
	}
	for _, it := range s.Items {
		sum.Frames += it.Info.Frames
		sum.Seconds += it.Info.Seconds
		sum.Splits[string(it.Split)]++
		if it.Label == NoLabel {
			sum.Unlabelled++
		}
		sum.Files = append(sum.Files, File{
			Path: it.Path, Label: s.ClassOf(it), Split: string(it.Split), Group: cmp.Or(it.unit, it.Group),
			Frames: it.Info.Frames, Width: it.Info.Width, Height: it.Info.Height, FPS: it.Info.FPS,
		})
	}
	return sum
}
