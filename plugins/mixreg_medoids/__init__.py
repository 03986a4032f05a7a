"""Clusters around medoids: PAM and CLARA."""
