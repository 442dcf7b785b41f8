// Converting one file to another, without destroying either.

package exchange

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"

	"cate/internal/config"
	"cate/internal/disk"
	"cate/internal/model"
	"cate/internal/work"
)

// ImportOptions change what ImportFile assumes.
type ImportOptions struct {
	Keep2D    bool                         // do not inflate an image network
	Configure func(*config.Settings) error // may change the clip, Mean, Std and Motion
}

// ImportResult says what ImportFile found and did.
type ImportResult struct {
	Source   string          `json:"source"`
	Inflated bool            `json:"inflated"`
	Stated   bool            `json:"stated"`
	Dropped  []string        `json:"dropped"`
	Settings config.Settings `json:"-"`
}

// ImportFile converts the file weights into the model file out.
func ImportFile(weights, out string, o ImportOptions) (*ImportResult, error) {
	if filepath.Ext(out) != ".safetensors" {
		return nil, work.Usagef("the output must end in .safetensors, which %s does not", out)
	}
	if err := checkReplaceable(out, weights); err != nil {
		return nil, err
	}
	m, err := Import(weights, o.Keep2D)
	if err != nil {
		return nil, err
	}
	s, err := config.Resolve(config.Request{Default: m.Settings, Configure: o.Configure})
	if err != nil {
		return nil, work.Usage(err)
	}
	shape := s.Encoder
	shape.Mean, shape.Std, shape.Motion = m.Settings.Mean, m.Settings.Std, m.Settings.Motion
	if !reflect.DeepEqual(shape, m.Settings.Encoder) {
		const fixed = "architecture, width, blocks and temporal"
		return nil, work.Usagef("%s follow from the weights, and cannot be changed", fixed)
	}
	m.Settings = s
	if err := m.Save(out); err != nil {
		return nil, err
	}
	dropped := append([]string{}, m.Dropped...) // a list in JSON, even if empty
	return &ImportResult{Source: m.Source, Inflated: m.Inflated, Stated: m.Stated, Dropped: dropped, Settings: s}, nil
}

// ExportResult says what ExportFile wrote.
type ExportResult struct {
	Format   string          `json:"format"`
	Classes  []string        `json:"classes"`
	Settings config.Settings `json:"-"`
}

var writerByExtension = map[string]func(io.Writer, *model.File) error{".safetensors": WriteTrunk, ".onnx": WriteONNX}

// ExportFile writes a run folder's model, or a model file, in the format that out's extension names.
func ExportFile(path, out string) (*ExportResult, error) {
	extension := filepath.Ext(out)
	write := writerByExtension[extension]
	if write == nil {
		return nil, work.Usagef("the output must end in .safetensors or .onnx, which %s does not", out)
	}
	if err := checkReplaceable(out, path); err != nil {
		return nil, err
	}
	f, err := model.Load(path)
	if err != nil {
		return nil, err
	}
	if err := disk.Write(out, func(w io.Writer) error { return write(w, f) }); err != nil {
		return nil, err
	}
	return &ExportResult{Format: extension[1:], Classes: append([]string{}, f.Classes...), Settings: f.Settings}, nil
}

// checkReplaceable keeps a conversion from destroying its own input, or the result of training.
func checkReplaceable(out, in string) error {
	target, err := os.Stat(out)
	if err != nil {
		return nil // nothing is there, or writing will say what is wrong
	}
	if source, err := os.Stat(in); err == nil && os.SameFile(source, target) {
		return work.Usagef("%s is the input too: choose another name", out)
	}
	f, err := model.Load(out)
	if errors.Is(err, disk.ErrNewer) || err == nil && (f.Step > 0 || len(f.Classes) > 0) {
		return work.Usagef("%s is a trained model, and would be replaced: choose another name", out)
	}
	return nil
}
