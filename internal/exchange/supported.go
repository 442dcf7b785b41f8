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
}

// notSupported refuses what the arguments describe, and lists what works.
func notSupported(format string, args ...any) error {
	return fmt.Errorf("%s is not supported; these are: %s", fmt.Sprintf(format, args...), strings.Join(supported, "; "))
}
