// ResNets with basic blocks, transformers' ResNets and R3D, with random weights and batch statistics.

package interop_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/exchange"
)

// requireImported imports the sample's weights, and checks their features in cate and in ONNX Runtime.
func requireImported(t *testing.T, p sample, flags ...string) (imported string) {
	t.Helper()
	imported = p.path("model.safetensors")
	cate(t, append([]string{"import", p.path("weights.pth"), "-o", imported, "--size", "45"}, flags...)...)
	requireSame(t, p.features, encode(t, imported, p.pixels))
	cate(t, "export", imported, "-o", p.path("model.onnx"))
	requireONNX(t, p.path("model.onnx"), p, map[string][]float32{"features": p.features})
	return imported
}

func requireBackInTorchvision(t *testing.T, p sample, imported, network string) {
	t.Helper()
	trunk := p.path("trunk.safetensors")
	cate(t, "export", imported, "-o", trunk)
	requireSame(t, p.features, consume[[]float32](t, "torchvision", trunk, p.casePath(), network))
}

func TestTorchvisionResNet18(t *testing.T) {
	p := publish(t, "resnet18")
	requireImported(t, p, "--frames", "5")
	requireBackInTorchvision(t, p, requireImported(t, p, "--frames", "5", "--2d"), "resnet18")
}

func TestTorchvisionR3D18(t *testing.T) {
	p := publish(t, "r3d_18")
	requireBackInTorchvision(t, p, requireImported(t, p, "--frames", "11"), "r3d_18")
	for _, relative := range []string{"mc3_18", "r2plus1d_18"} {
		_, err := exchange.Import(p.path(relative+".pth"), false)
		require.ErrorContains(t, err, "("+relative+") is not supported")
	}
}

func TestTransformersResNets(t *testing.T) {
	for _, block := range []string{"basic", "bottleneck"} {
		t.Run(block, func(t *testing.T) { requireImported(t, publish(t, "transformers-"+block), "--frames", "5") })
	}
}
