<?xml version="1.0" encoding="utf-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
  <url><loc>ORIGIN/</loc></url>
  <url><loc>ORIGIN/plants/</loc></url>
  <url><loc>ORIGIN/guides/</loc></url>
  <url><loc>ORIGIN/blog/</loc></url>
  <url><loc>ORIGIN/gift-cards.html</loc></url>
  <url><loc>ORIGIN/seeds.html</loc></url>
</urlset>
