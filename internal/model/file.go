// Models and checkpoints on disk. docs/formats.md specifies them.

package model

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/engine"
	"cate/internal/loader"
	"cate/internal/safetensors"
	"cate/internal/tensor"
)

const (
	// FileName is the model's name in a run folder.
	FileName = "model.safetensors"

	fileVersion = 3
)

// File is a model, with all that is needed to use it.
type File struct {
	Settings config.Settings
	Weights  tensor.Named // encoder.*, and any of head.*, classifier.*; in a checkpoint, the optimiser's too
	Facts
}

// Facts are what a file knows besides settings and weights.
type Facts struct {
	Step    int      `json:"step"`              // optimiser steps taken
	Classes []string `json:"classes,omitempty"` // the names of classifier.weight's rows
	Origin  Origin   `json:"origin,omitzero"`

	// Parent names the evaluation that made the classifier, and the ID of the model that it started from.
	Parent string `json:"parent,omitempty"`

	// Reading makes the windows that the classifier takes. The encoder's own features never use it.
	Reading loader.Reading `json:"reading,omitzero"`

	// Readout is nil for a classifier that takes the mean of a video's features.
	Readout *Readout `json:"readout,omitempty"`

	// Seen has the videos that the encoder was trained on, in this run or an earlier one.
	Seen dataset.Seen `json:"seen,omitempty"`
	// Taught has those of them whose labels the encoder has learnt.
	Taught dataset.Seen `json:"taught,omitempty"`
}

// Origin says what the encoder was trained on, so that an evaluation can tell whether it has seen the answers.
type Origin struct {
	Layout string `json:"layout,omitempty"` // of the data set
	Split  int    `json:"split,omitempty"`  // the official split whose training videos were used
	All    bool   `json:"all,omitempty"`    // the videos that evaluations score on were used too
}

// Save writes the file atomically.
func (f *File) Save(path string) error { return disk.Write(path, f.Encode) }

// Encode writes the file's bytes.
func (f *File) Encode(w io.Writer) error {
	facts, err := json.Marshal(f.Facts)
	if err != nil {
		return err
	}
	metadata := map[string]string{
		"cate":     strconv.Itoa(fileVersion),
		"settings": string(f.Settings.YAML()),
		"facts":    string(facts),
	}
	metadata["crc32"] = checksum(f.Weights, metadata)
	return safetensors.Write(w, f.Weights, metadata)
}

// Load reads a model file, or the model of a run folder.
func Load(path string) (*File, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		dir := path
		path = filepath.Join(dir, FileName)
		if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
			return nil, fmt.Errorf("%s has no %s: finish its run, or name one of its checkpoints", dir, FileName)
		}
	}
	if info, err := os.Stat(path); err == nil {
		if err := engine.CheckMemory(path, weightCopies*info.Size(), engine.HostMemory()/2); err != nil {
			return nil, err
		}
	}
	weights, metadata, err := safetensors.ReadFile(path)
	if err != nil {
		return nil, err
	}
	version, err := strconv.Atoi(metadata["cate"])
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s is not a cate model: `cate import` converts weights from elsewhere", path)
	case version > fileVersion:
		return nil, fmt.Errorf("%s: %w", path, disk.ErrNewer)
	case metadata["crc32"] != checksum(weights, metadata):
		return nil, fmt.Errorf("%s is damaged: its checksum does not match", path)
	}
	f := &File{Weights: weights}
	if f.Settings, err = config.Parse(path, []byte(metadata["settings"])); err != nil {
		return nil, err
	}
	if err := errors.Join(json.Unmarshal([]byte(metadata["facts"]), &f.Facts), f.check()); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if version < 3 && strings.HasPrefix(f.Parent, "finetune") { // these do not say which videos had labels
		f.Taught = f.Seen
	}
	if version < 3 && len(f.Classes) > 0 {
		f.Reading = loader.FirstReading
	}
	return f, nil
}

func (f *File) check() error {
	spec, err := EncoderSpec(f.Settings)
	if err != nil {
		return err
	}
	width := Features(f.Settings.Encoder)
	if r := f.Readout; r != nil {
		grids, err := GridsOf(f.Settings)
		if err != nil {
			return err
		}
		if r.Windows < 1 || r.Windows > MostWindows || r.Ticks < 1 {
			return fmt.Errorf("a read-out cannot have %d windows and %d ticks", r.Windows, r.Ticks)
		}
		width = grids.PerVideo()
		spec["classifier.centre"], spec["classifier.gain"] = Weight{Dims: []int{width}}, Weight{Dims: []int{width}}
	}
	if n := len(f.Classes); n > 0 {
		spec["classifier.weight"] = Weight{Dims: []int{n, width}}
		spec["classifier.bias"] = Weight{Dims: []int{n}}
	}
	return spec.Check(f.Weights)
}

// Part returns the weights of one part, such as "encoder", under their full names.
func Part[M ~map[string]V, V any](part string, weights M) M {
	return engine.Prefixed(part+".", engine.Under(part+".", weights))
}

// ID is the same for two models only if they give the same features for the same video.
func (f *File) ID() string {
	h := sha256.New()
	s := f.Settings
	_, _ = fmt.Fprintln(h, s.Frames, s.Stride, s.Size, s.FPS, s.Aspect, s.Mean, s.Std)
	// Indexes and runs hold the IDs of files without motion or an architecture, so the defaults must add nothing.
	if s.Motion > 0 {
		_, _ = fmt.Fprintln(h, s.Motion)
	}
	if !IsResNet(s.Encoder) { // only a ResNet's shape is sure to follow from its weights
		_, _ = fmt.Fprintln(h, s.Architecture, s.Width, s.Blocks, s.Temporal)
	}
	if len(s.Details) > 0 || s.Centre > 0 {
		_, _ = fmt.Fprintln(h, s.Details, s.Centre, s.Resample)
	}
	if b := s.Backbone; b != nil {
		_, _ = fmt.Fprintln(h, b.Encoder(), b.Frames, b.OwnSize)
	}
	hashTensors(h, Part("encoder", f.Weights))
	return fmt.Sprintf("%x", h.Sum(nil)[:16])
}

func checksum(weights tensor.Named, metadata map[string]string) string {
	h := crc32.NewIEEE()
	_, _ = io.WriteString(h, metadata["settings"]+metadata["facts"])
	hashTensors(h, weights)
	return fmt.Sprintf("%08x", h.Sum32())
}

func hashTensors(h io.Writer, weights tensor.Named) {
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		_, _ = io.WriteString(h, name)
		_, _ = h.Write(safetensors.Bytes(weights[name].Data))
	}
}
