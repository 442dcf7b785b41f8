// Converting one file to another, without destroying either.

package exchange

import (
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
	Force     bool                         // replace any file but the input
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
	file := disk.Output{Path: out, Kind: "import", Force: o.Force}
	if !file.Suits(".safetensors") {
		return nil, work.Usagef("the output must end in .safetensors, which %s does not", out)
	}
	if err := checkOutput(file, weights); err != nil {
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
	if err := file.Write(m.Encode); err != nil {
		return nil, err
	}
	dropped := append([]string{}, m.Dropped...) // a list in JSON, even if empty
	return &ImportResult{Source: m.Source, Inflated: m.Inflated, Stated: m.Stated, Dropped: dropped, Settings: s}, nil
}

// ExportOptions say how ExportFile writes.
type ExportOptions struct {
	Video bool // ONNX: classify the clips together, as the windows of one video
	Force bool // replace any file but the input
}

// ExportResult says what ExportFile wrote.
type ExportResult struct {
	Format   string          `json:"format"`
	Classes  []string        `json:"classes"`
	Settings config.Settings `json:"-"`
}

var writerByExtension = map[string]func(io.Writer, *model.File) error{".safetensors": WriteTrunk, ".onnx": WriteONNX}

// ExportFile writes a run folder's model, or a model file, in the format that out's extension names.
func ExportFile(path, out string, o ExportOptions) (*ExportResult, error) {
	extension := filepath.Ext(out)
	write := writerByExtension[extension]
	if write == nil {
		return nil, work.Usagef("the output must end in .safetensors or .onnx, which %s does not", out)
	}
	if o.Video && extension != ".onnx" {
		return nil, work.Usagef("--video is for an .onnx file, which %s is not", out)
	} else if o.Video {
		write = WriteVideoONNX
	}
	file := disk.Output{Path: out, Kind: "export", Force: o.Force}
	if err := checkOutput(file, path, filepath.Join(path, model.FileName)); err != nil {
		return nil, err
	}
	f, err := model.Load(path)
	if err != nil {
		return nil, err
	}
	if err := file.Write(func(w io.Writer) error { return write(w, f) }); err != nil {
		return nil, err
	}
	return &ExportResult{Format: extension[1:], Classes: append([]string{}, f.Classes...), Settings: f.Settings}, nil
}

// checkOutput also keeps a conversion from destroying its own input, which not even Force allows.
func checkOutput(out disk.Output, inputs ...string) error {
	target, _ := os.Stat(out.Path) // errors need no check: SameFile is false for a file that is absent
	for _, in := range inputs {
		if source, _ := os.Stat(in); os.SameFile(source, target) {
			return work.Usagef("%s is the input too: choose another name", out.Path)
		}
	}
	return out.Check()
}
