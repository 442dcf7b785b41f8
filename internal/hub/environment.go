// The hub's variables, read as Python's huggingface_hub reads them.

package hub

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	usualTimeout = 10 * time.Second

	// The variables are often set to years, to mean "be patient". Nobody means to wait that long for a dead hub.
	longestAnswer = time.Minute
	longestStall  = 10 * time.Minute
)

type environment struct {
	endpoint string // without a final slash
	cache    string
	token    string
	offline  bool

	answer time.Duration // to wait for a file's details
	stall  time.Duration // to wait for a download's next byte
}

func readEnvironment() (environment, error) {
	home := cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), "~/.cache"), "huggingface"))
	e := environment{
		endpoint: strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"),
		token:    readToken(home),
		offline:  isTrue(firstSet("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE")),
		answer:   timeout("HF_HUB_ETAG_TIMEOUT", longestAnswer),
		stall:    timeout("HF_HUB_DOWNLOAD_TIMEOUT", longestStall),
	}
	address, err := url.Parse(e.endpoint)
	if err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return e, errors.New("HF_ENDPOINT must be an address that starts with https:// or http://")
	}
	e.cache, err = expand(cmp.Or(firstSet("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"), filepath.Join(home, "hub")))
	if err != nil {
		return e, fmt.Errorf("the hub's cache has no place: set HF_HOME: %w", err)
	}
	return e, nil
}

func readToken(home string) string {
	if isTrue(os.Getenv("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
		return ""
	}
	// Public models need no token, so a file that cannot be found or read is no error.
	path, _ := expand(cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(home, "token")))
	stored, _ := os.ReadFile(path)
	return cmp.Or(strings.TrimSpace(firstSet("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN")), strings.TrimSpace(string(stored)))
}

func firstSet(variable, older string) string { return cmp.Or(os.Getenv(variable), os.Getenv(older)) }

func isTrue(value string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(value))
}

func timeout(variable string, longest time.Duration) time.Duration {
	seconds, _ := strconv.ParseFloat(os.Getenv(variable), 64)
	if seconds > 0 {
		return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
	}
	return usualTimeout
}

// expand makes a path absolute, with the home folder for ~, and their values for the variables that are set.
func expand(path string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = home + path[1:]
	}
	return filepath.Abs(os.Expand(path, func(name string) string { return cmp.Or(os.Getenv(name), "$"+name) }))
}
