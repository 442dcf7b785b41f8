// NVIDIA GPUs, through XLA's CUDA plugin.

package engine

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/go-xla/compute/xla"
	"github.com/gomlx/go-xla/installer"
	"github.com/gomlx/go-xla/pjrt"
)

// GPU is a card as the driver describes it.
type GPU struct {
	Name   string `json:"name"`
	Memory int64  `json:"memory"` // bytes
}

// GPUs lists the cards that this process may use, in CUDA's order.
var GPUs = sync.OnceValue(func() []GPU {
	const columns = "index,uuid,name,memory.total"
	table, err := exec.Command("nvidia-smi", "--query-gpu="+columns, "--format=csv,noheader,nounits").Output()
	if err != nil {
		return nil
	}
	visible, restricted := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	return parseGPUs(string(table), visible, restricted)
})

func parseGPUs(table, visible string, restricted bool) (gpus []GPU) {
	reader := csv.NewReader(strings.NewReader(table))
	reader.TrimLeadingSpace, reader.FieldsPerRecord = true, 4
	rows, _ := reader.ReadAll() // anything else is a message that there is no card
	add := func(row []string) {
		mebibytes, _ := strconv.ParseInt(row[3], 10, 64)
		gpus = append(gpus, GPU{Name: row[2], Memory: mebibytes << 20})
	}
	if !restricted {
		for _, row := range rows {
			add(row)
		}
		return gpus
	}
	for id := range strings.SplitSeq(visible, ",") { // CUDA stops at the first that it does not know
		i := slices.IndexFunc(rows, func(row []string) bool {
			abbreviatesUUID := strings.HasPrefix(id, "GPU-") && strings.HasPrefix(row[1], id)
			return id == row[0] || abbreviatesUUID || strings.HasPrefix(id, "MIG-")
		})
		if i < 0 {
			break
		}
		add(rows[i])
	}
	return gpus
}

// InstallCommand gets the plugin, which nothing downloads unasked.
const InstallCommand = "cate doctor --install-cuda"

// CUDAPlugin returns the path of XLA's CUDA plugin, or "" if there is no GPU or no plugin that loads.
func CUDAPlugin() string {
	if len(GPUs()) == 0 {
		return ""
	}
	setEnvironment()
	defer func() { _ = recover() }() // go-xla logs why a plugin does not load, and then uses its nil handle
	return pjrt.AvailablePlugins()["cuda"]
}

// InstallCUDAPlugin downloads the plugin and NVIDIA's libraries into the user's home folder.
func InstallCUDAPlugin() error {
	if len(GPUs()) == 0 {
		return errors.New("no NVIDIA GPU was found: install its driver first, so that nvidia-smi works")
	}
	err := installer.AutoInstallPlugin("cuda", "", true, installer.Normal) // which trusts any file that is there
	if err == nil && CUDAPlugin() == "" {
		return errors.New("the CUDA plugin does not load from ~/.local/lib/go-xla: " +
			"delete that folder, unset PJRT_PLUGIN_LIBRARY_PATH and try again, on x86-64 Linux")
	}
	return err
}

func (d *Device) openCUDA(index int, precision string) error {
	if precision == Int16 {
		return errors.New("the precision int16 is for a CPU: leave it out, or pass --device cpu")
	}
	gpus := GPUs()
	if index >= len(gpus) {
		return fmt.Errorf("there is no GPU number %d: nvidia-smi and CUDA_VISIBLE_DEVICES leave %d", index, len(gpus))
	}
	d.Name, d.Memory = fmt.Sprintf("cuda:%d (%s)", index, gpus[index].Name), gpus[index].Memory
	if CUDAPlugin() == "" {
		return fmt.Errorf("%s needs XLA's CUDA plugin: get it with `%s`, or pass --device cpu", d.Name, InstallCommand)
	}
	d.GPU, d.TensorCores = true, true
	if precision != "float32" {
		d.DType = dtypes.BFloat16
	}
	xla.EnableAutoInstall(false)
	const options = "cuda,tf32=false,preallocate=false,memory_fraction=0.92"
	backend, err := xla.New(fmt.Sprintf("%s,visible_devices=%d", options, index))
	if err != nil {
		return fmt.Errorf("%s is unusable, so mend it or pass --device cpu: %w", d.Name, err)
	}
	d.backend = backend
	return nil
}

// setEnvironment must run before the plugin is loaded, and even a search for the plugin loads it. It runs only once,
// because go-xla then adds the place of NVIDIA's libraries to XLA_FLAGS.
var setEnvironment = sync.OnceFunc(func() {
	for name, value := range map[string]string{
		"XLA_FLAGS":            xlaFlags(),
		"TF_CPP_MIN_LOG_LEVEL": cmp.Or(os.Getenv("TF_CPP_MIN_LOG_LEVEL"), "3"),
		"CUDA_DEVICE_ORDER":    "PCI_BUS_ID", // nvidia-smi's order; CUDA's own puts the fastest card first
		// Batch statistics pass through small float32 products, which TF32 would round. go-xla's option turns it off
		// for products alone, and NVIDIA's variable for convolutions too.
		"NVIDIA_TF32_OVERRIDE": "0",
	} {
		_ = os.Setenv(name, value) // fails only for a name or a value that no environment can hold
	}
})

// xlaFlags puts ours before the user's, which therefore win.
func xlaFlags() string {
	flags := []string{"--xla_gpu_enable_triton_gemm=false"} // Triton's tiling aborts on the Gram matrix's gradient
	// XLA cannot keep whole programs on disk through go-xla, but it can keep its timings of candidate kernels.
	if cache, err := os.UserCacheDir(); err == nil && !strings.ContainsAny(cache, " \t") {
		dir := filepath.Join(cache, "cate", "xla")
		if err := os.MkdirAll(dir, 0o777); err == nil {
			flags = append(flags, "--xla_gpu_per_fusion_autotune_cache_dir="+dir)
		}
	}
	return strings.Join(append(flags, os.Getenv("XLA_FLAGS")), " ")
}
