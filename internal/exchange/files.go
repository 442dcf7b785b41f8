// Converting one file to another, without destroying either.

package exchange

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"reflect"

	"cate/internal/config"
	"cate/internal/disk"
	"cate/internal/hub"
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

// ImportFile converts weights into the model file out. They are a file, a hub's folder, or hf://OWNER/NAME.
func ImportFile(ctx context.Context, weights, out string, o ImportOptions, w work.Options) (*ImportResult, error) {
	file := disk.Output{Path: out, Kind: "import", Force: o.Force}
	if !file.Suits(".safetensors") {
		return nil, work.Usagef("the output must end in .safetensors, which %s does not", out)
	}
	from, err := locateInput(ctx, weights, file, w)
	if err != nil {
		return nil, err
	}
	m, err := from.convert(o.Keep2D)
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
	if _, err := model.EncoderSpec(s); err != nil { // a clip may be too small for the network
		return nil, work.Usage(err)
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

// ExportFile writes any model that Open reads, in the format that out's extension names.
func ExportFile(ctx context.Context, name, out string, o ExportOptions, w work.Options) (*ExportResult, error) {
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
	from, err := locateInput(ctx, name, file, w)
	if err != nil {
		return nil, err
	}
	f, err := from.open()
	if err != nil {
		return nil, err
	}
	if err := file.Write(func(to io.Writer) error { return write(to, f) }); err != nil {
		return nil, err
	}
	return &ExportResult{Format: extension[1:], Classes: append([]string{}, f.Classes...), Settings: f.Settings}, nil
}

// locateInput finds a conversion's input, and checks its output. Nothing is downloaded for an output that is refused.
func locateInput(ctx context.Context, name string, out disk.Output, w work.Options) (location, error) {
	if hub.IsName(name) {
		if err := out.Check(); err != nil {
			return location{}, err
		}
	}
	from, err := locate(ctx, name, w)
	if err != nil {
		return from, err
	}
	return from, checkOutput(out, from.files()...)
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
