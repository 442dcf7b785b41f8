// The files of a model. No others are fetched, so no name from the server becomes a path.

package hub

import (
	"os"
	"path/filepath"
)

// The files that describe a network, and how images are prepared for it.
const (
	ConfigFile        = "config.json"
	PreprocessingFile = "preprocessor_config.json"
)

// LargestJSON is the limit on either, in bytes. The names of all ImageNet-21k's classes take a few megabytes.
const LargestJSON = 32 << 20

const (
	safetensorsFile = "model.safetensors"
	pickleFile      = "pytorch_model.bin"
)

// WeightsFiles are the names that a model's weights may have. Only the first that is there is read.
var WeightsFiles = []string{safetensorsFile, pickleFile}

// Files are all that a model may be read from.
var Files = append([]string{ConfigFile, PreprocessingFile}, WeightsFiles...)

// WeightsIn names the file of weights that dir has, or is "".
func WeightsIn(dir string) string {
	for _, file := range WeightsFiles {
		if isFile(filepath.Join(dir, file)) {
			return file
		}
	}
	return ""
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
