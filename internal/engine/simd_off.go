//go:build !goexperiment.simd

package engine

// SIMD reports whether the build has GOEXPERIMENT=simd, which GoMLX needs for its vector code.
const SIMD = false
