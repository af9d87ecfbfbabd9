"""Link checks, and the responses that leave a link unverified."""
