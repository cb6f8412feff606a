"""What the weak learners share, whichever search grows them."""
