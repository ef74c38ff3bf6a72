// Package gorgonia makes a stage of a function that uses gorgonia.org/cu. It is behind the build
// tag gorgonia, because cu needs CUDA's headers and ends a program that finds no driver.
//
// A function is called on its chain's locked thread, with the primary context current.
package gorgonia
