package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"cate/internal/exchange"
	"cate/internal/model"
)

func init() { commands = append(commands, exportCommand) }

func exportCommand(a *app) *cobra.Command {
	o := exportOptions{}
	cmd := &cobra.Command{
		Use:   "export MODEL -o OUT",
		Short: "Write a model for PyTorch or for an ONNX runtime",
		Long: `Write OUT.onnx, a graph with a free batch size that also holds the input's normalisation and any
classifier. A ResNet (--architecture resnet) can also go to OUT.safetensors, under pytorchvideo's names,
and a 2D ResNet with basic blocks or an R3D under torchvision's.`,
		Example: `  cate export classifier.safetensors -o classifier.onnx
  cate export resnet-run -o trunk.safetensors
  cate export hf://facebook/dinov2-small -o dinov2.onnx`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return runExport(cmd.Context(), a, o, args[0]) },
	}
	o.addFlags(cmd)
	return cmd
}

type exportOptions struct {
	exchange.ExportOptions
	file string
}

func (o *exportOptions) addFlags(cmd *cobra.Command) {
	addOutputFlag(cmd, &o.file, "the .safetensors or .onnx `file`")
	cmd.Flags().BoolVar(&o.Video, "video", false,
		"ONNX: classify the clips together, as the windows of one video, as cate predict does")
	addForceFlag(cmd, &o.Force)
}

func runExport(ctx context.Context, a *app, o exportOptions, path string) error {
	a.makeWayFor(o.file)
	r, err := exchange.ExportFile(ctx, path, o.file, o.ExportOptions, a.work())
	if err != nil {
		return err
	}
	s := r.Settings
	features := model.Features(s.Encoder)
	text := fmt.Sprintf("Wrote %s, which gives features [N, %d] for %s.\n", o.file, features, clipText(s))
	if r.Format == "safetensors" {
		text += fmt.Sprintf("First subtract the mean %v, and divide by %v.\n", s.Mean, s.Std) + motionText(s)
	}
	switch {
	case o.Video:
		text += fmt.Sprintf("It also gives probabilities [1, %d], of the video whose windows they are.", len(r.Classes))
	case len(r.Classes) > 0 && r.Format == "onnx":
		text += fmt.Sprintf("It also gives probabilities [N, %d], of each clip alone. ", len(r.Classes)) +
			"For whole videos, export with --video."
	case len(r.Classes) > 0:
		text += "The classifier is left out: an .onnx file would hold it."
	}
	return a.print(r, text)
}
