"""Weekly and monthly reports, each one HTML file."""
