"""A `Document` goes in, and its passages come out."""
