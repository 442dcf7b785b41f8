// Package prepare re-encodes a set so that any frame is quick to reach. The result is itself a set,
// with the same order, labels, groups and splits.
package prepare

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/video"
	"cate/internal/work"
)

// Options control Run.
type Options struct {
	ShortSide int                   // larger videos are scaled down to this; 0 keeps their size
	Force     bool                  // replace lists that have changed
	Progress  func(done, total int) // optional; never called twice at once
}

// Result counts the files of the prepared set.
type Result struct {
	Written  int               `json:"written"`
	Reused   int               `json:"reused"`   // from an earlier run
	Problems []dataset.Problem `json:"problems"` // beyond those of the set's scan
}

// Run prepares a scanned set in dir, with all its official splits and targets. Running it again finishes an
// interrupted run and redoes only the files that changed.
func Run(ctx context.Context, set *dataset.Set, dir string, o Options) (Result, error) {
	if o.ShortSide < 0 {
		return Result{}, fmt.Errorf("the short side cannot be %d", o.ShortSide)
	}
	if set.Layout == "dsprites" {
		return Result{}, errors.New("dSprites is read into memory and needs no preparing")
	}
	variants, err := set.Variants()
	if err != nil {
		return Result{}, err
	}
	jobs := plan(variants)
	if err := checkApart(set.Source(), jobs, dir); err != nil {
		return Result{}, err
	}
	log, err := openJournal(dir, set.Source(), o.ShortSide)
	if err != nil {
		return Result{}, err
	}
	defer log.close()
	outputs := map[string]string{}
	for _, j := range jobs {
		outputs[j.source] = j.output
	}
	rename := func(it dataset.Item) string { return outputs[it.Path] }
	if err := checkLists(dir, variants, rename, log, o.Force); err != nil {
		return Result{}, err
	}
	if err := dataset.Describe(dir, nil, nil, o.Force); err != nil { // until the end, dir reads as unfinished
		return Result{}, err
	}
	how := video.TranscodeOptions{ShortSide: o.ShortSide}
	if set.Layout == "ssv1" {
		how.FPS = 12 // the rate at which its frames were extracted
	}
	moved := findLeftovers(dir, log.earlier, jobs)
	err = work.Each(ctx, len(jobs), o.Progress, func(i int) error { return jobs[i].run(ctx, dir, how, log, moved) })
	if err != nil {
		return Result{}, err
	}

	var result Result
	for _, j := range jobs {
		switch {
		case j.unreadable != nil:
			problem := dataset.Problem{Path: j.source, Reason: dataset.Reason(j.unreadable), Skipped: true}
			result.Problems = append(result.Problems, problem)
			delete(outputs, j.source)
		case j.reused:
			result.Reused++
		default:
			result.Written++
		}
	}
	if !slices.ContainsFunc(set.Items, func(it dataset.Item) bool { return rename(it) != "" }) {
		return result, fmt.Errorf("no file of %s can be read", set.Source())
	}
	return result, dataset.Describe(dir, variants, rename, o.Force)
}

// job is one file to prepare, and afterwards what became of it.
type job struct {
	source string
	name   string // in the source set
	output string // relative to the prepared set
	graded bool   // the source is HDR or has wide values
	info   video.Info

	reused     bool
	unreadable error
}

// run prepares the file. It notes an unreadable source in the job, and returns only errors that would recur with
// other files, such as a full disk.
func (j *job) run(ctx context.Context, dir string, how video.TranscodeOptions, log *journal, moved leftovers) error {
	stat, err := os.Stat(j.source)
	if err != nil {
		j.unreadable = err
		return nil
	}
	done := entry{Output: j.output, Name: asInJSON(j.name), Size: stat.Size(), Modified: stat.ModTime().UnixNano()}
	output := filepath.Join(dir, j.output)
	if _, err := os.Stat(output); err == nil && log.has(done) && !j.isFaulty(output) {
		j.reused = true
		return addOrigin(j.source, output)
	}
	if video.IsStill(j.source) {
		err = copyFile(j.source, output)
	} else {
		err = j.transcode(ctx, output, how, done.stamp(), moved)
	}
	if e, ok := errors.AsType[*video.Error](err); ok && e.Path == j.source && ctx.Err() == nil {
		j.unreadable = err
		return nil
	}
	if err != nil {
		return err
	}
	return log.record(done)
}

// isFaulty reports whether an output has the faults of one with no origin: it holds HDR or wide values as they were
// stored, or has lost a frame at a long pause.
func (j *job) isFaulty(output string) bool {
	if !j.graded && j.info.Pace.Paused == 0 || !isTranscoded(output) {
		return false
	}
	made, err := video.Probe(output)
	return err == nil && made.Origin == 0 && (j.graded || made.Frames < j.info.Frames)
}

// transcode prepares a video, or copies what it became under an earlier name.
func (j *job) transcode(ctx context.Context, to string, how video.TranscodeOptions, s stamp, moved leftovers) error {
	origin, err := dataset.Origin(j.source)
	if err != nil {
		return err
	}
	if earlier := moved.of(s, origin); earlier != "" && !j.isFaulty(earlier) {
		j.reused = true
		return video.CopyWithOrigin(earlier, to, origin)
	}
	how.Origin = origin
	return video.Transcode(ctx, j.source, to, how)
}

// addOrigin records the origin in a video that was prepared without one. It leaves the video as it is if either file
// cannot be read, since a scan reports that.
func addOrigin(source, output string) error {
	if origin, err := video.ReadOrigin(output); err != nil || origin != 0 || !isTranscoded(output) {
		return nil
	}
	origin, err := dataset.Origin(source)
	if err != nil {
		return nil
	}
	if _, err := video.Probe(output); err != nil {
		return nil
	}
	return video.CopyWithOrigin(output, output, origin)
}

// copyFile prepares a still image, which needs no re-encoding because there is nothing to seek in.
func copyFile(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return &video.Error{Path: from, Err: err}
	}
	defer func() { _ = file.Close() }()
	return disk.Write(to, func(w io.Writer) error {
		_, err := io.Copy(w, file)
		return err
	})
}
