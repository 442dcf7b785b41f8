// Weights from and to PyTorch's world, and ONNX. docs/exchange.md describes the files.

package cate

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"

	"cate/internal/disk"
	"cate/internal/exchange"
	"cate/internal/model"
)

// ImportOptions change what [Import] assumes. The zero value inflates an image network, and keeps the source's input.
type ImportOptions struct {
	Keep2D bool // do not inflate an image network
	// Configure may change the clip, Mean, Std and Motion. The encoder's shape follows from the weights.
	Configure func(*Settings) error
}

// Imported says what [Import] found and did.
type Imported struct {
	Source   string   `json:"source"`   // the project whose names the weights had
	Inflated bool     `json:"inflated"` // an image network became a video network
	Stated   bool     `json:"stated"`   // the file said what input it expects, so the source's usual one was not assumed
	Dropped  []string `json:"dropped"`  // parts that do not belong to the encoder
	Settings Settings `json:"-"`
}

// Import converts the ResNet in the file weights, from pytorchvideo, PySlowFast, torchvision, timm or [Export], into
// the model out, a .safetensors file. It reads safetensors and what torch.save writes, and runs no pickled code.
func Import(weights, out string, o ImportOptions) (*Imported, error) {
	if filepath.Ext(out) != ".safetensors" {
		return nil, Usage(fmt.Errorf("the output must end in .safetensors, which %s does not", out))
	}
	if err := checkReplaceable(out, weights); err != nil {
		return nil, err
	}
	m, err := exchange.Import(weights, o.Keep2D)
	if err != nil {
		return nil, err
	}
	if o.Configure != nil {
		was, s := m.Settings.Clone(), &m.Settings
		if err := errors.Join(o.Configure(s), s.Check()); err != nil {
			return nil, Usage(err)
		}
		if was.Mean, was.Std, was.Motion = s.Mean, s.Std, s.Motion; !reflect.DeepEqual(was.Encoder, s.Encoder) {
			return nil, Usage(errors.New("width, blocks and temporal follow from the weights, and cannot be changed"))
		}
	}
	if err := m.Save(out); err != nil {
		return nil, err
	}
	return &Imported{m.Source, m.Inflated, m.Stated, append([]string{}, m.Dropped...), m.Settings}, nil
}

// Exported says what [Export] wrote.
type Exported struct {
	Format   string   `json:"format"`  // safetensors or onnx
	Classes  []string `json:"classes"` // of the model's classifier, which only ONNX holds
	Settings Settings `json:"-"`
}

// Export writes a run folder's model, or a model file, in the format that out's extension names: .safetensors for
// the encoder under pytorchvideo's names, or .onnx for a graph that includes the input's normalisation and any
// classifier.
func Export(path, out string) (*Exported, error) {
	extension := filepath.Ext(out)
	write := map[string]func(io.Writer, *model.File) error{".safetensors": exchange.WriteTrunk, ".onnx": exchange.WriteONNX}[extension]
	if write == nil {
		return nil, Usage(fmt.Errorf("the output must end in .safetensors or .onnx, which %s does not", out))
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
	return &Exported{extension[1:], append([]string{}, f.Classes...), f.Settings}, nil
}

// checkReplaceable keeps a conversion from destroying its own input, or the result of training.
func checkReplaceable(out, in string) error {
	target, err := os.Stat(out)
	if err != nil {
		return nil // nothing is there, or writing will say what is wrong
	}
	if source, err := os.Stat(in); err == nil && os.SameFile(source, target) {
		return Usage(fmt.Errorf("%s is the input too: choose another name", out))
	}
	if f, err := model.Load(out); errors.Is(err, disk.ErrNewer) || err == nil && (f.Step > 0 || len(f.Classes) > 0) {
		return Usage(fmt.Errorf("%s is a trained model, and would be replaced: choose another name", out))
	}
	return nil
}
