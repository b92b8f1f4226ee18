// Package podcmd has the commands that the Helm chart runs: the controller and the agent.
package podcmd
