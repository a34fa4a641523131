//go:build !kafka

package faults_test

const fake = true
