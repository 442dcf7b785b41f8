package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cate/internal/config"
	"cate/internal/exchange"
	"cate/internal/model"
)

func init() { commands = append(commands, importCommand) }

func importCommand(a *app) *cobra.Command {
	o := importOptions{}
	cmd := &cobra.Command{
		Use:   "import WEIGHTS -o MODEL.safetensors",
		Short: "Make a model from published weights: a ResNet, R3D, ViT, DINOv2 or VideoMAE",
		Long: `Make a model from published weights. WEIGHTS is hf://OWNER/NAME[@REVISION] or a folder in the hub's
layout, for a ResNet, ViT, DINOv2 or VideoMAE; or a safetensors file or one from torch.save, for a ResNet or R3D of
pytorchvideo, PySlowFast, torchvision or timm. No pickled code is run. An image ResNet is inflated to 3D. The clip and
the input's normalisation are the source's, unless flags say otherwise.`,
		Example: `  cate import SLOW_8x8_R50.pyth -o slow.safetensors
  cate import hf://timm/resnet18.a1_in1k -o resnet18.safetensors
  cate import resnet50.pth -o resnet.safetensors --frames 16 --stride 2
  cate pretrain videos/ -o run --init slow.safetensors`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return runImport(cmd.Context(), a, o, args[0]) },
	}
	o.addFlags(cmd)
	return cmd
}

type importOptions struct {
	exchange.ImportOptions
	file string
}

// inputSettings are the settings that say what an encoder is fed.
var inputSettings = []string{"frames", "stride", "size", "fps", "aspect", "mean", "std", "motion"}

func (o *importOptions) addFlags(cmd *cobra.Command) {
	addOutputFlag(cmd, &o.file, "the model's `file`")
	addForceFlag(cmd, &o.Force)
	cmd.Flags().BoolVar(&o.Keep2D, "2d", false, "keep an image network 2D, with clips of one frame")
	o.Configure = addSettingFlags(cmd, func(name string) bool { return slices.Contains(inputSettings, name) }).apply
}

func runImport(ctx context.Context, a *app, o importOptions, weights string) error {
	a.makeWayFor(o.file)
	r, err := exchange.ImportFile(ctx, weights, o.file, o.ImportOptions, a.work())
	if err != nil {
		return err
	}
	s := r.Settings
	network := fmt.Sprintf("a network (%s)", s.Architecture)
	if model.IsResNet(s.Encoder) {
		network = "a ResNet"
	}
	text := fmt.Sprintf("Read %s of width %d and blocks %v, named as in %s.\n", network, s.Width, s.Blocks, r.Source)
	if r.Inflated {
		text += "Inflated it to 3D.\n"
	}
	if len(r.Dropped) > 0 {
		text += fmt.Sprintf("Dropped what the encoder does not use: %s.\n", strings.Join(r.Dropped, ", "))
	}
	text += fmt.Sprintf("Input: %s, less the mean %v, over the deviation %v.\n", clipText(s), s.Mean, s.Std)
	text += motionText(s)
	if !r.Stated {
		text += "The file does not say what input it was trained on: where no flag does, this is the source's usual.\n"
	}
	return a.print(r, text+"The model is "+o.file)
}

func clipText(s config.Settings) string {
	return fmt.Sprintf("clips [N, 3, %d, %d, %[2]d] of RGB in [0, 1], at stride %d", s.Frames, s.Size, s.Stride)
}

func motionText(s config.Settings) string {
	if s.Motion == 0 {
		return ""
	}
	return fmt.Sprintf("Then each frame loses %v of the one before: x[:, :, -%d:] - %[1]v * x[:, :, :%[2]d].\n",
		s.Motion, model.MotionFrames(s.Frames))
}
