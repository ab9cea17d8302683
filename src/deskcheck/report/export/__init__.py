"""Takes results elsewhere: tables for programs and for papers, and questions as a data set."""
