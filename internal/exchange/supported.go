// The published networks that can be read, and the refusal of any other.

package exchange

import (
	"fmt"
	"strings"
)

var supported = []string{
	"ResNet-18 to ResNet-200 (timm, torchvision, transformers)",
	"Slow (pytorchvideo, PySlowFast)",
	"R3D-18 (torchvision)",
	"ViT and DINOv2, with or without registers (timm, transformers)",
	"VideoMAE (transformers)",
}

// notSupported refuses what the arguments describe, and lists what works.
func notSupported(format string, args ...any) error {
	return withSupported(fmt.Errorf("%s is not supported", fmt.Sprintf(format, args...)))
}

func withSupported(err error) error {
	return fmt.Errorf("%w; the networks that work are %s", err, strings.Join(supported, "; "))
}
