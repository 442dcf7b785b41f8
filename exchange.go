package cate

import (
	"context"

	"cate/internal/exchange"
	"cate/internal/mirror"
	"cate/internal/work"
)

// ImportOptions change what [Import] assumes. The zero value inflates an image network, and keeps the source's input.
type ImportOptions struct {
	Keep2D bool // do not inflate an image network
	// Configure may change the clip, Mean, Std and Motion. The encoder's shape follows from the weights.
	Configure func(*Settings) error
	Force     bool // as in [Options]
}

// Imported says what [Import] found and did.
type Imported struct {
	Source   string   `json:"source"`   // the project whose names the weights had
	Inflated bool     `json:"inflated"` // an image network became a video network
	Stated   bool     `json:"stated"`   // the file said what input it expects; otherwise that is the source's usual
	Dropped  []string `json:"dropped"`  // parts that do not belong to the encoder
	Settings Settings `json:"-"`        // of the new model
}

// Import converts the ResNet in the file weights, from pytorchvideo, PySlowFast, torchvision, timm or [Export], into
// the model out, a .safetensors file. It reads safetensors and what torch.save writes, and runs no pickled code.
// Weights may also name a published network, as in [Open]. Any download is silent.
func Import(weights, out string, o ImportOptions) (*Imported, error) {
	options := exchange.ImportOptions{Keep2D: o.Keep2D, Configure: configurer(o.Configure), Force: o.Force}
	result, err := exchange.ImportFile(context.Background(), weights, out, options, work.Options{})
	return mirror.As[*Imported](result), err
}

// Exported says what [Export] wrote.
type Exported struct {
	Format   string   `json:"format"`  // safetensors or onnx
	Classes  []string `json:"classes"` // of the model's classifier, which only ONNX holds
	Settings Settings `json:"-"`       // of the model
}

// Export writes any model that [Open] reads, in the format that out's extension names: .safetensors for
// the encoder under pytorchvideo's names, or .onnx for a graph that includes the input's normalisation and any
// classifier.
func Export(path, out string) (*Exported, error) { return ExportWith(path, out, ExportOptions{}) }

// ExportOptions say how [ExportWith] writes.
type ExportOptions struct {
	Video bool // ONNX: classify the clips together, as the windows of one video, as [Model.Predict] does
	Force bool // as in [Options]
}

// ExportWith is [Export] with options.
func ExportWith(path, out string, o ExportOptions) (*Exported, error) {
	result, err := exchange.ExportFile(context.Background(), path, out, exchange.ExportOptions(o), work.Options{})
	return mirror.As[*Exported](result), err
}
