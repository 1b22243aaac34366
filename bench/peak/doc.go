// Package peak tells the most memory that a process had.
package peak
