package harness

import "sync"

// Commits makes a job's commits through a call that always waits. An asynchronous one is made in the background.
type Commits struct {
	job        *Job
	queued     chan func() error
	unanswered sync.WaitGroup
}

func NewCommits(job *Job) *Commits {
	c := &Commits{job: job, queued: make(chan func() error, MostUnanswered)}
	go func() {
		for commit := range c.queued {
			Check(job.Tolerate(commit()))
			c.unanswered.Done()
		}
	}()
	return c
}

// Make returns when the next poll may begin.
func (c *Commits) Make(commit func() error) {
	if c.job.Commit == "async" {
		c.unanswered.Add(1)
		c.queued <- commit
	} else {
		Check(c.job.Tolerate(commit()))
	}
}

// Settle waits for all answers.
func (c *Commits) Settle() { c.unanswered.Wait() }
