package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cate"
	"cate/internal/model"
)

func init() { commands = append(commands, importCommand) }

// inputSettings are the settings that say what an encoder is fed.
var inputSettings = []string{"frames", "stride", "size", "fps", "aspect", "mean", "std", "motion"}

func importCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import WEIGHTS -o MODEL.safetensors",
		Short: "Make a model from a ResNet of pytorchvideo, PySlowFast, torchvision or timm",
		Long: `Make a model from Slow R50 weights of pytorchvideo or PySlowFast, or from ResNet-50 weights of torchvision or timm,
which are inflated to 3D. WEIGHTS is a safetensors file or one from torch.save. No pickled code is run.
The clip and the input's normalisation are the source's, unless flags say otherwise.`,
		Example: `  cate import SLOW_8x8_R50.pyth -o slow.safetensors
  cate import resnet50.pth -o resnet.safetensors --frames 16 --stride 2
  cate pretrain videos/ -o run --init slow.safetensors`,
		Args: cobra.ExactArgs(1),
	}
	out, given := outputFlag(cmd, "the model's `file`"), map[string]string{}
	o := cate.ImportOptions{Configure: func(s *cate.Settings) error {
		for name, value := range given {
			_ = s.Set(name, value) // settingFlag has checked it
		}
		return nil
	}}
	cmd.Flags().BoolVar(&o.Keep2D, "2d", false, "keep an image network 2D, with clips of one frame")
	for field := range new(cate.Settings).Fields() {
		if slices.Contains(inputSettings, field.Name) {
			cmd.Flags().Var(settingFlag{field, given}, field.Name, field.Help)
		}
	}

	cmd.RunE = func(_ *cobra.Command, args []string) error {
		r, err := cate.Import(args[0], *out, o)
		if err != nil {
			return err
		}
		s := r.Settings
		text := fmt.Sprintf("Read a ResNet of width %d and blocks %v, named as in %s.\n", s.Width, s.Blocks, r.Source)
		if r.Inflated {
			text += "Inflated it to 3D.\n"
		}
		if len(r.Dropped) > 0 {
			text += fmt.Sprintf("Dropped what the encoder does not use: %s.\n", strings.Join(r.Dropped, ", "))
		}
		text += fmt.Sprintf("Input: %s, less the mean %v, over the deviation %v.\n", clipText(s), s.Mean, s.Std) + motionText(s)
		if !r.Stated {
			text += "The file does not say what input it was trained on: where no flag does, this is the source's usual.\n"
		}
		return a.print(r, text+"The model is "+*out)
	}
	return cmd
}

func clipText(s cate.Settings) string {
	return fmt.Sprintf("clips [N, 3, %d, %d, %[2]d] of RGB in [0, 1], at stride %d", s.Frames, s.Size, s.Stride)
}

func motionText(s cate.Settings) string {
	if s.Motion == 0 {
		return ""
	}
	return fmt.Sprintf("Then each frame loses %v of the one before: x[:, :, -%d:] - %[1]v * x[:, :, :%[2]d].\n", s.Motion, model.MotionFrames(s.Frames))
}
